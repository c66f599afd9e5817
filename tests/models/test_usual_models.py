"""Models as people write them, which must give the figures of a plain one."""

from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms.v2 import Normalize
from toys import TINTS, Tint

from benchmark.defenses.lite.features import early_features
from benchmark.defenses.lookup import defenses_in, find_victim
from benchmark.errors import BenchmarkError
from benchmark.models.checkpoint import restore
from benchmark.models.classifier import Classifier
from benchmark.models.fast.tuning import tuned
from benchmark.models.hardware import CPU
from benchmark.models.user import UserModel
from benchmark.models.weights import Weights

SIZE = 32
IMAGES = torch.rand(3, 3, SIZE, SIZE, generator=torch.Generator().manual_seed(0))


class Net(nn.Module):
    def __init__(self, gain=60):
        super().__init__()
        self.conv, self.norm, self.fc = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), nn.Linear(3, 6)
        self.fc.weight.data = gain * TINTS

    def forward(self, images):
        return self.head(self.norm(self.conv(images)))

    def head(self, features):
        return self.fc(features.mean((2, 3)))


class Tokens(Net):
    def head(self, features):
        tokens = features.flatten(2).transpose(1, 2)
        return self.fc(torch.cat([torch.zeros_like(tokens[:, :1]), tokens], 1)).mean(1)


class Squeezed(Net):
    def head(self, features):
        return self.fc(F.adaptive_avg_pool2d(features, 1).squeeze())


class KeepsFeatures(Net):
    def head(self, features):
        self.features = features + torch.zeros(SIZE, SIZE)
        return super().head(self.features)


class Frozen(Net):
    def train(self, mode=True):
        super().train(mode)


class Listed(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.register_buffer("mean", torch.tensor(0.5))
        self.networks = [Net(gain).eval()]

    def forward(self, images):
        return self.networks[0](images - self.mean)


def gradient(model, images):
    images = images.clone().requires_grad_()
    return torch.autograd.grad(model(images)[:, 0].sum(), images)[0]


@pytest.mark.parametrize("kind", [Tokens, Squeezed, KeepsFeatures, Frozen])
def test_one_image_gets_the_gradient_that_it_gets_in_a_batch(kind):
    model = UserModel("mine", kind(), SIZE).load()
    torch.testing.assert_close(gradient(model, IMAGES[:1]), gradient(model, IMAGES)[:1])


def test_a_replaced_forward_never_runs_in_training_mode(tmp_path):
    (tmp_path / "m.py").write_text(
        "from toys import tinted\n"
        "def build():\n"
        "    net = tinted()\n"
        "    net.forward = lambda x, forward=net.forward: forward(x)\n"
        "    return net"
    )
    assert not UserModel.named(f"{tmp_path}/m.py:build", SIZE).is_random
    network = Net()
    network.forward = lambda images, forward=network.forward: forward(images)
    with pytest.raises(BenchmarkError, match=r"\.eval\(\)"):
        UserModel("mine", network, SIZE)


def test_networks_in_a_plain_list_count_as_weights():
    assert not UserModel("a", Listed(30), SIZE).shares_weights(UserModel("b", Listed(50), SIZE))


@pytest.mark.parametrize(("outputs", "classes"), [(1, 2), (1001, 1000)])
def test_a_last_layer_is_recognised_after_batch_norm_is_folded(outputs, classes):
    head = torch.rand(outputs, 8)
    first, second = (Weights.of([torch.rand(8, 3, 30, 30), head], classes) for _ in range(2))
    assert first.overlap(second)


def test_a_mean_of_softmaxes_is_never_taken_for_its_last_member():
    class Vote(nn.ModuleList):
        def forward(self, images):
            return torch.stack([net(images).softmax(1) for net in self]).mean(0)

    vote = Vote([Tint(20 * TINTS), Tint(40 * TINTS)]).eval()
    model, red = UserModel("vote", vote, SIZE).load(), torch.tensor([1, 0.5, 0.5]).view(1, 3, 1, 1)
    scores = vote(red).log()
    torch.testing.assert_close(model(red), scores - scores.mean())


@pytest.mark.parametrize("prefix", ["", "_orig_mod.module.", "module._orig_mod."])
def test_a_checkpoint_may_have_prefixes_and_lack_counters(tmp_path, prefix):
    trained, wrapped = Net(80), nn.Sequential(nn.Identity(), Net())
    state = {prefix + k: v for k, v in trained.state_dict().items() if "tracked" not in k}
    torch.save(state, tmp_path / "best.pt")
    restore(wrapped, tmp_path / "best.pt")
    assert wrapped[1].fc.weight.equal(trained.fc.weight)
    wrapped[1].fc = nn.Linear(3, 2)
    with pytest.raises(BenchmarkError, match=r"differ at 'fc\.weight'"):
        restore(wrapped, tmp_path / "best.pt")


def test_the_fast_path_takes_other_sizes_and_five_axes():
    network = KeepsFeatures().eval()
    network.volume = nn.Conv3d(2, 2, 2)
    plain = Classifier(network)
    torch.testing.assert_close(
        tuned(plain, CPU.device, CPU.dtype, size=SIZE)(IMAGES), plain(IMAGES)
    )


def test_nips_r3_keeps_pixels_in_range():
    class Strict(Net):
        def forward(self, images):
            assert 0 <= images.min() <= images.max() <= 1
            return super().forward(images)

    strict = UserModel("strict", Strict(), SIZE)
    defended = find_victim("nips-r3+strict", SIZE, {}, None, 0, lambda _: strict).load(SIZE)
    assert defended(IMAGES.round()).shape == (3, 6)


@pytest.mark.parametrize(
    ("surrogate", "victim", "is_white_box"),
    [
        ("jpeg+a", "jpeg+copy", True),
        ("jpeg+fd+a", "fd+a", True),
        ("blur+a", "blur@sigma=1+a", True),
        ("jpeg+a", "jpeg+b", False),
        ("fd+a", "jpeg+fd+a", False),
    ],
)
def test_a_defense_is_white_box_if_the_attack_has_seen_all_of_it(surrogate, victim, is_white_box):
    network = Net()
    networks = {"a": network, "copy": nn.Sequential(nn.BatchNorm2d(3), network), "b": Net(80)}
    first, second = (
        find_victim(name, SIZE, {}, None, 0, lambda n: UserModel(n, networks[n], SIZE))
        for name in (surrogate, victim)
    )
    assert first.shares_weights(second) == is_white_box


def test_an_onnx_file_may_have_a_plus_in_its_name(cli):
    Path("base+aug.onnx").touch()
    assert defenses_in("base+aug.onnx@imagenet") == []


def test_early_features_come_from_a_convolution_at_the_models_own_size():
    patches = nn.Sequential(Normalize([0.5], [0.5]), nn.Conv2d(3, 4, 16, 16))
    with pytest.raises(BenchmarkError, match="no early feature map"):
        early_features(Classifier(patches), IMAGES)
    halving = nn.Sequential(*(nn.Conv2d(3, 3, 2, 2) for _ in range(5)))
    assert early_features(Classifier(halving, side=64), IMAGES[..., :16, :16]).shape[-1] == 16
