import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import layered

from baselines.iterative.cfm import CFM
from baselines.iterative.diversity import enlarge_and_pad
from baselines.iterative.po_trip import PoTrip, poincare_distance
from baselines.iterative.s4st import S4ST, _strips
from benchmark.attack.budget import craft
from benchmark.attack.interface import Batch
from benchmark.attack.mixup import FeatureMixup
from benchmark.models.classifier import Classifier

IMAGES = torch.rand(4, 3, 32, 32, generator=torch.Generator().manual_seed(0))
BATCH = Batch(IMAGES, torch.tensor([1, 2, 3, 4]), torch.zeros(4, dtype=torch.long), 0)


class Watched(nn.Module):
    """Its layers are 16 px wide, 8 px wide, and linear. It keeps what each gave, hooks included."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Conv2d(3, 4, 2, 2), nn.Conv2d(4, 4, 2, 2), nn.Linear(4, 6)])
        self.passes = []

    def forward(self, images):
        wide = self.layers[0](images)
        narrow = self.layers[1](wide)
        self.passes.append([wide, narrow, self.layers[2](narrow.mean((2, 3)))])
        return self.passes[-1][-1]


def test_cfm_mixes_clean_features_into_narrow_layers_only():
    torch.manual_seed(0)
    model = Watched()
    CFM(steps=30, chance=1, diversity=0).craft(model, BATCH)
    clean, *mixed = model.passes
    assert len(mixed) == 29
    assert all(wide.equal(clean[0]) for wide, _, _ in mixed)
    shares = []
    for _, narrow, _ in mixed:
        for own, got in zip(clean[1], narrow.detach(), strict=True):
            # Each channel has moved towards one image's features, by a share of its own.
            moves = [((got - own) / (other - own)).flatten(1) for other in clean[1].detach()]
            shares += [m.median(1).values for m in moves if m.std(1).max() < 0.02]
    shares = torch.stack(shares)
    assert len(shares) > 60
    assert 0 <= shares.min() < 0.05
    assert 0.7 < shares.max() <= 0.751
    assert not any(layer._forward_hooks for layer in model.layers)


def test_cfm_draws_a_share_for_each_token_of_a_transformer():
    torch.manual_seed(0)
    layer = torch.nn.Linear(8, 8)
    mixer = FeatureMixup(layer, torch.zeros(2, 5, 8), downscale=16, max_share=0.75)
    plain = F.linear(tokens := torch.rand(2, 5, 8), layer.weight)
    mixer.probability = 1
    shares = 1 - (layer(tokens) - layer.bias) / plain
    assert shares.std(2).max() < 1e-3
    assert shares.std(1).min() > 0.05


def test_cfm_picks_a_layer_one_time_in_ten():
    torch.manual_seed(0)
    model = Watched()
    CFM(steps=400, diversity=0).craft(model, BATCH)
    clean, *later = (narrow for _, narrow, _ in model.passes)
    assert 25 < sum(not narrow.equal(clean) for narrow in later) < 55


def test_s4st_scales_logits_by_the_winners_lead():
    logits = torch.tensor([[6.0, 2, 0], [1, 1, 0]], requires_grad=True)
    loss = S4ST().loss(logits, Batch(None, None, torch.tensor([1, 0]), 0))
    expected = -torch.tensor([1.5, 0.5, 0]).log_softmax(0)[1]
    assert loss[0].item() == pytest.approx(expected.item())
    assert loss.isfinite().all()


def test_s4st_cuts_no_strip_under_30_px():
    torch.manual_seed(0)
    cuts = torch.tensor([_strips(224, 3) for _ in range(500)])
    assert set(cuts.sum(1).tolist()) == {224}
    assert cuts.min() == 30
    assert cuts.max() > 150


def test_every_s4st_transform_keeps_the_shape_and_a_finite_gradient():
    torch.manual_seed(0)
    images = torch.cat([IMAGES, torch.zeros(1, 3, 32, 32)]).requires_grad_()
    for _ in range(40):
        view = S4ST().transform(images)
        assert view.shape == images.shape
        assert torch.autograd.grad(view.square().sum(), images)[0].isfinite().all()


@pytest.mark.parametrize("attack", [CFM(steps=20), S4ST(steps=60)])
def test_they_reach_their_targets(attack):
    torch.manual_seed(0)
    model, grey = layered().eval(), torch.full((2, 3, 32, 32), 128, dtype=torch.uint8)
    crafted = craft(attack, model, grey, torch.tensor([1, 2]), torch.tensor([0, 4]), 16)
    assert model(crafted / 255).argmax(1).tolist() == [0, 4]


def test_zhaos_margins_leave_the_canvas_oblong():
    torch.manual_seed(0)
    views = [enlarge_and_pad(torch.ones(1, 1, 299, 299), 0, swapped=True) for _ in range(50)]
    assert {sum(view.shape[-2:]) for view in views} == {660}
    assert len({view.shape for view in views}) > 10


def test_zhaos_hinge_is_reversed_and_shared():
    logits = torch.tensor([[4.0, 2, -2]] * 2)
    batch = Batch(None, labels=torch.tensor([1, 1]), targets=torch.tensor([0, 2]), eps=0)
    hinge = PoTrip(zhaos_hinge=True).loss(logits, batch) - poincare_distance(logits, batch.targets)
    assert hinge.tolist() == pytest.approx([0.01 * (1 / 24**0.5 + 0.007)] * 2, abs=1e-5)


def test_mixup_exchanges_images_and_not_their_windows():
    layer = nn.Linear(8, 8)
    model = nn.Sequential(nn.Flatten(0, 1), layer)
    image = torch.rand(1, 16, 5, 8)
    plain = model(image)
    FeatureMixup(model, image, downscale=4, max_share=0.75, probability=1)
    assert torch.allclose(model(image), plain)


def test_each_member_of_an_ensemble_has_its_own_deep_layers():
    small, large = Watched(), Watched()
    members = Classifier(small), Classifier(large)

    class Both(nn.ModuleList):
        def forward(self, images):
            return self[0](images) + self[1](F.interpolate(images, scale_factor=2))

    mixer = FeatureMixup(Both(members), IMAGES, downscale=4, max_share=0.75)
    assert {layer for layer, _ in mixer.clean} == {*small.layers[1:], *large.layers[1:]}


def test_input_diversity_keeps_a_wide_images_proportions():
    for _ in range(20):
        padded = enlarge_and_pad(torch.ones(1, 1, 100, 300), fill=0)[0, 0]
        assert padded.shape == (110, 330)
        assert padded.any(0).sum() == 3 * padded.any(1).sum()
