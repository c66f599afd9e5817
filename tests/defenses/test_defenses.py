from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch import nn
from toys import TINTED

from benchmark.defenses.fd import distil
from benchmark.defenses.lookup import SETTINGS, defenses_in, find_victim
from benchmark.defenses.nips_r3_views import take_views
from benchmark.defenses.pixels import resize, to_pixels
from benchmark.defenses.randomness import image_rngs
from benchmark.defenses.rp import resize_and_pad
from benchmark.errors import BenchmarkError, Unavailable
from benchmark.models.classifier import Classifier
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model
from benchmark.models.model import Model
from benchmark.models.user import UserModel

CPU = torch.device("cpu")
SIZE = 32
QUICK = {"rp": {"draws": 3}, "nrp": {"size": "small"}}
RANDOM = ["rp", "nips-r3", "nips-r3+toy", "nrp"]
DETERMINED = ["fd", "jpeg+toy", "jpeg+fd+toy", "blur+toy"]


class Toy(Model):
    """Stands in for a hub model of five classes, and keeps what its network is shown."""

    classes, sha256, download = 5, "toy", None

    def __init__(self, name, own=43, fixed=False):
        self.name, self.title, self.origin = name, name.upper(), f"{name}.tag"
        self.own, self.fixed, self.seen = own, fixed, []

    def load(self, size=None):
        torch.manual_seed(len(self.name))
        layers = nn.AdaptiveAvgPool2d(8), nn.Flatten(), nn.Linear(192, self.classes)
        network = nn.Sequential(*layers)
        network.register_forward_pre_hook(lambda _, inputs: self.seen.append(inputs[0]))
        side = self.own if self.fixed else None
        return Classifier(network, zoom=self.own / (size or self.own), side=side)


def victim(name, weights=None, seed=0, find=Toy, **settings):
    return find_victim(name, SIZE, QUICK | settings, weights, seed, find)


def noise(count, height=SIZE, width=SIZE):
    random = torch.Generator().manual_seed(0)
    return torch.randint(256, (count, 3, height, width), generator=random, dtype=torch.uint8)


def shown(name, toy, size=SIZE, weights=None, **settings):
    victim(name, weights, find=lambda _: toy, **settings).load(size)(noise(1) / 255)
    return toy.seen


def to_pillow(pixels):
    return Image.fromarray(pixels[0].permute(1, 2, 0).numpy())


def from_pillow(image):
    return torch.tensor(np.asarray(image)).permute(2, 0, 1)[None]


@pytest.mark.parametrize("name", RANDOM + DETERMINED)
def test_batch_order_and_tuning_change_nothing(name, weights):
    model, images = victim(name, weights), noise(5) / 255
    together = model.load(SIZE)(images)
    assert (together.shape, together.dtype) == ((5, 5), torch.float32)
    fast = model.prepare(SIZE, CPU, torch.float32)
    apart = torch.cat([fast(batch) for batch in images.flip(0).split([1, 4])])
    torch.testing.assert_close(apart.flip(0), together)


@pytest.mark.parametrize("name", RANDOM + DETERMINED)
def test_the_seed_reaches_the_scores_and_origins_of_random_defenses_only(name, weights):
    first, second = (victim(name, weights, seed) for seed in (0, 1))
    same = torch.equal(first.load(SIZE)(noise(1) / 255), second.load(SIZE)(noise(1) / 255))
    assert same == (first.origin == second.origin) == (name in DETERMINED)


def test_each_image_has_its_own_draws():
    assert len({random.random() for random in image_rngs(noise(4) / 255, 0)}) == 4


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("rp", "draws", 2),
        ("jpeg+toy", "quality", 30),
        ("blur+toy", "sigma", 2.0),
        ("nrp", "dynamic", False),
        ("nrp", "size", "large"),
    ],
)
def test_a_setting_changes_the_scores_the_origin_and_the_label(name, key, value, weights):
    [kind], images = defenses_in(name), noise(1) / 255
    usual = victim(name, weights)
    other = victim(name, weights, **{kind: QUICK.get(kind, {}) | {key: value}})
    assert not torch.equal(usual.load(SIZE)(images), other.load(SIZE)(images))
    assert usual.origin != other.origin
    assert (f"{key}={value}" in other.notes) == (value != getattr(SETTINGS[kind](), key))


@pytest.mark.parametrize(
    ("name", "title", "backbone", "notes"),
    [
        ("hgd", "HGD", "ResNet-152, IncRes-v2, Inc-v3, ResNeXt-101", []),
        ("rp", "R&P", "INCEPTION_RESNET_V2_ENS", ["draws=3", "no auxiliary head"]),
        ("fd", "FD", "INCEPTION_V3_ADV", []),
        ("nips-r3+toy", "NIPS-r3", "TOY", ["its views on one network"]),
        ("jpeg+nrp+toy", "JPEG + NRP", "TOY", ["size=small"]),
    ],
)
def test_labels(name, title, backbone, notes):
    model = victim(name)
    assert (model.title, model.backbone, model.notes) == (title, backbone, notes)


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("fd+toy", [299]),
        ("jpeg+toy", [299]),
        ("nrp+toy", [299]),
        ("rp+toy", [331] * 3),
        ("jpeg+rp+toy", [331] * 3),
        ("nips-r3+toy", [299] * 4),
        ("nips-r3", [299] * 4 + [224]),
    ],
)
def test_the_sizes_that_a_299_px_backbone_sees(name, sides, weights):
    seen = shown(name, Toy("toy", 299), weights=weights)
    assert [images.shape[-2:] for images in seen] == [(side, side) for side in sides]


@pytest.mark.parametrize(
    ("fixed", "size", "side"), [(False, SIZE, 248), (True, SIZE, 224), (False, None, 35)]
)
def test_rp_keeps_its_proportions_on_other_backbones(fixed, size, side):
    assert shown("rp+toy", Toy("toy", 224, fixed), size)[0].shape[-1] == side


@pytest.mark.parametrize("front", ["rp", "nips-r3", "fd", "jpeg"])
def test_a_flexible_model_is_defended_alike_whoever_supplies_it(front):
    toy, images = Toy("toy", SIZE), noise(2, width=48) / 255
    users = UserModel("toy", toy.load().network, SIZE)
    ours, theirs = (victim(f"{front}+toy", find=lambda _, m=m: m).load(SIZE) for m in (toy, users))
    assert torch.equal(ours(images), theirs(images))


@pytest.mark.parametrize("front", ["rp", "nips-r3", "fd", "rp+fd"])
def test_a_rigid_model_gets_the_crafting_size_from_any_path(front, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fd+rigid.py").write_text(
        "from torch import nn\n"
        f"def factory(): return nn.Sequential(nn.Flatten(), nn.Linear({3 * SIZE**2}, 7))"
    )
    name = f"{front}+fd+rigid.py:factory"
    model = victim(name, find=lambda name: find_model(name, SIZE))
    assert defenses_in(name) == front.split("+")
    assert model.prepare(SIZE, CPU, torch.float32)(noise(2) / 255).shape == (2, model.classes)
    files = [f"{kind.replace('-', '_')}.py" for kind in front.split("+")]
    assert [source.name for source in model.sources] == [*files, "user.py", "fd+rigid.py"]


@pytest.mark.parametrize("name", ["resnet50", "timm:resnet18.a1_in1k", "models/c++/my.py:factory"])
def test_an_ordinary_name_is_passed_on(name):
    assert defenses_in(name) == []
    assert victim(name, find=str) == name


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("jpg+toy", {}, "Unknown front end 'jpg'. Did you mean 'jpeg'"),
        ("hgd+toy", {}, "Use hgd alone"),
        ("jpeg", {}, "needs a classifier"),
        ("fd+", {}, "needs a classifier"),
        ("jpeg@quality=0+toy", {}, "Bad value 0 for 'jpeg.quality'"),
        ("jpeg@qualty=5+toy", {}, "Did you mean 'jpeg.quality'"),
        ("rp", {"rp": {"draws": 0}}, "Bad value 0 for 'rp.draws'"),
        ("nrp", {"nrp": {"sise": "small"}}, "Did you mean 'nrp.size'"),
    ],
)
def test_slips_are_named(name, settings, message):
    with pytest.raises(BenchmarkError, match=message):
        victim(name, **settings)


def test_settings_in_a_name_are_for_that_defense_alone():
    model = victim("jpeg@quality=20+jpeg+toy", jpeg={"quality": 90})
    assert [model.settings.quality, model.backbones[0].settings.quality] == [20, 90]
    assert victim("rp@draws=7").settings.draws == 7
    assert defenses_in("jpeg@quality=20+rp@draws=7") == ["jpeg", "rp"]


def test_the_blur_is_scipys():
    [seen] = shown("blur@sigma=2+toy", Toy("toy", SIZE))
    expected = gaussian_filter((noise(1) / 255).numpy(), (0, 0, 2, 2), mode="mirror", truncate=3)
    torch.testing.assert_close(seen, torch.from_numpy(expected))


def gradient(model, images):
    return torch.autograd.grad(model(images.requires_grad_())[:, 0].sum(), images)[0]


@pytest.mark.parametrize("name", ["jpeg+toy", "fd+toy", "jpeg+fd+toy"])
def test_a_gradient_passes_straight_through_compression(name):
    toy = Toy("toy", SIZE)
    model, images = victim(name, find=lambda _: toy).load(SIZE), noise(2) / 255
    scored = model(images)
    # The toy is linear, so its gradient is the same at the compressed image.
    torch.testing.assert_close(gradient(model, images), gradient(toy.load(SIZE), images))
    assert torch.equal(model(images), scored)
    assert model.passes == 4


@pytest.mark.parametrize(("name", "draws"), [("rp+toy", 3), ("nrp+toy", 4), ("jpeg+nrp+toy", 4)])
def test_a_gradient_averages_over_draws_that_are_new_each_time(name, draws, weights):
    torch.manual_seed(0)
    toy = Toy("toy", 200 if name == "rp+toy" else SIZE)  # A small canvas has few distinct draws.
    model, images = victim(name, weights, find=lambda _: toy).load(SIZE), noise(1) / 255
    model(images)
    scored = len(toy.seen)
    first = gradient(model, images)
    gradient(model, images)
    # Each backward pass repeats its forward passes, which must have the same draws.
    assert len(torch.cat(toy.seen).unique(dim=0)) == scored + 2 * draws
    assert first.isfinite().all()
    assert first.any()


def test_only_an_attack_on_the_defense_is_white_box_for_it(monkeypatch):
    for bare in (Toy("toy"), find_model(TINTED)):
        defended, again, other = (
            victim(f"{front}+toy", find={"toy": bare}.get) for front in ("fd", "fd", "jpeg")
        )
        monkeypatch.setattr(defended, "load", pytest.fail)
        assert not bare.shares_weights(defended)
        assert defended.shares_weights(bare)
        assert not defended.shares_weights(other)
        assert defended.shares_weights(again)


def test_a_defense_is_white_box_with_other_draws_but_not_with_other_settings():
    def white_box(*fronts):
        first, second = (victim(f"{front}+toy", find={"toy": Toy("toy")}.get) for front in fronts)
        return first.shares_weights(second)

    assert white_box("rp@draws=1", "rp@draws=30")
    assert white_box("jpeg+rp@draws=1", "jpeg+rp")
    assert not white_box("jpeg@quality=50", "jpeg")
    assert not white_box("rp+jpeg@quality=50", "rp+jpeg")


def test_a_pinned_backbone_gives_the_hash_before_any_download():
    toy = Toy("toy")
    toy.expected_sha256, toy.download = toy.sha256, "somewhere"
    model = victim("fd+toy", find=lambda _: toy)
    assert (model.expected_sha256, model.download) == (model.sha256, "somewhere")
    assert victim("nrp+toy", find=lambda _: toy).download is None  # It lacks its checkpoint.
    toy.sha256 = "other"
    assert victim("fd+toy", find=lambda _: toy).sha256 != model.sha256


def test_a_missing_backbone_makes_the_defense_unavailable():
    class Missing(Toy):
        @property
        def sha256(self):
            raise Unavailable(f"No {self.name}.")

    with pytest.raises(Unavailable, match="No vgg16"):
        _ = victim("nips-r3", find=lambda name: (Missing if name == "vgg16" else Toy)(name)).sha256


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(43, 47), (27, 21)])
def test_resizing_is_pillows(mode, size):
    expected = from_pillow(to_pillow(noise(1)).resize(size[::-1], Image.Resampling[mode.upper()]))
    difference = (resize(noise(1), size, mode).int() - expected).abs()
    assert difference.max() <= 1
    assert difference.float().mean() < 0.02


def test_jpeg_is_pillows():
    to_pillow(noise(1)).save(file := BytesIO(), "JPEG", quality=75)
    [seen] = shown("jpeg+toy", Toy("toy", SIZE))
    assert torch.equal(to_pixels(seen), from_pillow(Image.open(file)))


@pytest.mark.parametrize("side", [32, 299])
def test_fd_neither_wraps_white_nor_blacks_out_the_first_image(side):
    assert distil(torch.full((2, 3, side, side), 255, dtype=torch.uint8)).min() == 255


def test_fd_keeps_the_levels_that_its_steps_reach_exactly():
    flat = torch.arange(0, 256, 25, dtype=torch.uint8).view(-1, 1, 1, 1).expand(-1, 3, 8, 8)
    assert torch.equal(distil(flat), flat)


def test_rp_mirrors_enlarges_and_pads_with_grey():
    images, randoms = noise(1, 299, 299) / 255, image_rngs(noise(1) / 255, 0)
    sides, mirrors, margins = set(), set(), set()
    for _ in range(150):
        padded = resize_and_pad(images, randoms)
        rows, columns = (padded[0, 0] != 0.5).nonzero().T  # No 8-bit level is a half.
        inner = padded[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        side = inner.shape[-1]
        source = torch.arange(side) * 299 // side
        [mirrored] = (
            flipped
            for flipped, image in enumerate([images, images.flip(3)])
            if torch.equal(inner, image[:, :, source][..., source])
        )
        sides.add(side)
        mirrors.add(mirrored)
        margins |= {int(rows.min()), int(rows.max())}
    assert (sides, mirrors) == (set(range(310, 331)), {0, 1})
    assert margins >= {0, 330}


def test_rp_averages_probabilities():
    toy = Toy("toy")
    scores = victim("rp+toy", find=lambda _: toy).load(SIZE)(noise(1) / 255)
    draws = torch.cat(toy.seen)
    assert len(draws.unique(dim=0)) == 3
    torch.testing.assert_close(scores.softmax(1)[0], toy.load()(draws).softmax(1).mean(0))
    assert scores.mean().abs() < 1e-6  # Log-probabilities would make Logits the same as CE.


def test_nips_r3_weighs_its_votes():
    views = take_views(noise(2) / 255, image_rngs(noise(2) / 255, 0))
    a, j, b, v = (views[name] for name in ("warped", "compressed", "noisy", "small"))
    e, adv, vgg = (
        Toy(name).load() for name in ("inception_resnet_v2_ens", "inception_v3_adv", "vgg16")
    )
    expected = 1.8 * (0.7 * e(a) + 0.1 * e(j) + 0.2 * adv(b) + 0.1 * adv(j)) + 0.1 * vgg(v)
    torch.testing.assert_close(victim("nips-r3").load()(noise(2) / 255), expected)
    a, j, b, v = (view.clamp(0, 1) for view in (a, j, b, F.interpolate(v, SIZE, mode="bilinear")))
    expected = 1.8 * (0.7 * vgg(a) + 0.2 * vgg(j) + 0.2 * vgg(b)) + 0.1 * vgg(v)
    torch.testing.assert_close(victim("nips-r3+vgg16").load()(noise(2) / 255), expected)


def test_nrp_adds_bounded_noise_and_passes_on_8_bits(weights):
    toy, purified = Toy("toy", SIZE), []
    model = victim("nrp+toy", weights, find=lambda _: toy).load(SIZE)
    model.network[0].register_forward_hook(lambda _, given, made: purified.extend([*given, made]))
    model(noise(1) / 255)
    noisy, clean = purified
    assert (noisy - noise(1) / 255).abs().max() == pytest.approx(16 / 255, abs=1e-6)
    assert (noisy.min(), noisy.max()) == (0, 1)
    torch.testing.assert_close(toy.seen[0], (clean.clamp(0, 1) * 255).round() / 255)


def test_hgd_sums_its_members_logits_image_by_image(weights):
    model, images = victim("hgd", weights), noise(2, 75, 75) / 255
    classifier = model.load()
    expected = sum(member(images) for member in classifier.network)
    assert expected.shape == (2, model.classes)
    assert (classifier(images) - expected).abs().max() <= 1e-4 * expected.abs().max()


def test_hgds_corners_reach_its_denoisers_and_survive_tuning(weights):
    images = noise(1, 75, 75) / 255
    aligned, unaligned = (
        victim("hgd", weights, hgd={"align_corners": value}).backbones[2] for value in (True, False)
    )
    expected = aligned.load()(images)
    tuning = (aligned.prepare(None, CPU, torch.float32)(images) - expected).abs().max()
    assert (unaligned.load()(images) - expected).abs().max() > 10 * tuning


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in [*RANDOM, *DETERMINED, "fd+rp+toy", "hgd"]),
        ("nrp", {"nrp": {"size": "large"}}),
    ],
)
def test_cuda_agrees_with_the_cpu(name, settings, weights):
    device = Hardware.choose("cuda").device
    model, images = victim(name, weights, **settings), noise(2 if name == "hgd" else 12) / 255
    expected = model.load(SIZE)(images)
    found = model.prepare(SIZE, device, torch.float32)(images.to(device))
    assert found.is_cuda
    assert (found.cpu() - expected).abs().max() <= 1e-3 * expected.abs().max()


@pytest.mark.pretrained
@pytest.mark.parametrize("front", ["rp", "nips-r3", "fd", "jpeg"])
def test_a_real_classifier_still_knows_the_photos(front, sample):
    pixels, labels, _ = sample
    model = find_victim(f"{front}+resnet50", 224, {"rp": {"draws": 1}}, None, 0, find_model)
    assert (model.load(224)(pixels[:6] / 255).argmax(1) == labels[:6]).sum() >= 4
