"""The attacks that read or change the surrogate's layers."""

from contextlib import closing
from types import SimpleNamespace

import pytest
import torch
from timm.layers import BatchNormAct2d
from torch import nn
from toys import tinted

from baselines.iterative.cfm import CFM
from baselines.iterative.everywhere import EverywhereCFM
from baselines.iterative.ftm import FTM
from baselines.iterative.loop import State
from baselines.iterative.rapa import RaPA
from baselines.iterative.su import SU
from benchmark.attack.interface import AttackError, Batch
from benchmark.models.hardware import CPU
from benchmark.runner.resolved_model import ResolvedModel

IMAGES = torch.rand(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
BATCH = Batch(IMAGES, torch.tensor([1, 2]), torch.tensor([0, 0]), 16 / 255)


def identity(width):
    layer = nn.Linear(width, width, bias=False)
    nn.init.eye_(layer.weight)
    return layer


def test_su_adds_one_perturbation_to_both_views_and_rewards_their_cosine(monkeypatch):
    clean, crop, delta = torch.tensor([[0.5, 0, 0], [-0.5, 2, 0], [0.5, 0, 0]]).view(3, 1, 3, 1, 1)
    monkeypatch.setattr("baselines.iterative.su.RandomResizedCrop", lambda *_, **__: lambda _: crop)
    model = nn.Sequential(nn.Flatten(), identity(3))
    batch = Batch(clean, None, torch.tensor([2]), 1)
    state = State(batch, clean + delta, None, None, None, model)
    # The views are a = (1, 0, 0) and b = (0, 2, 0). The cosine's gradient is (a + b) / (|a| |b|).
    found = SU(diversity=0, layer="0").gradient(state)
    assert found.flatten().tolist() == pytest.approx([-0.0005, -0.001, -1])
    assert not model[0]._forward_hooks


def test_su_crops_a_tenth_of_the_clean_image_and_finds_the_authors_layer():
    torch.manual_seed(0)
    ramp = torch.arange(100.0).expand(100, 100)
    clean = torch.stack([ramp, ramp.T, ramp])[None]
    network, seen = nn.Sequential(), []
    network.layer3, network.head = nn.Identity(), tinted().eval()
    network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    batch = Batch(clean, None, torch.tensor([0]), 1)
    SU(diversity=0).gradient(State(batch, clean + 1, None, None, None, nn.Sequential(network)))
    ((whole, local),) = seen
    assert whole.equal(clean[0] + 1)
    width, height, _ = local.amax((1, 2)) - local.amin((1, 2)) + 1
    assert width * height == pytest.approx(1000, abs=35)


def test_ftm_learns_a_perturbation_that_raises_the_loss():
    layer, features = identity(2), torch.tensor([[3.0, 4], [6, 8]], requires_grad=True)
    with closing(FTM(chance=1, most_mixed=0).mixup(layer, features.detach())) as tuning:
        output = layer(features)
        assert output.equal(features)
        torch.autograd.grad(output[:, 0].sum(), features)
        # With Δ = 0, the scale is 0.01 ‖h‖ / 10⁻⁷.
        (delta,) = tuning.deltas.values()
        first = torch.tensor([[5e5, 0], [1e6, 0]])
        torch.testing.assert_close(delta, first)

        # A layer that isn't picked is perturbed by 1% of its norm, and doesn't learn.
        tuning.probability = 0
        output = layer(features)
        torch.testing.assert_close(output, torch.tensor([[3.05, 4], [6.1, 8]]))
        assert torch.autograd.grad(output[:, 1].sum(), features)[0].tolist() == [[0, 1], [0, 1]]
        assert delta[:, 1].tolist() == [0, 0]

        tuning.probability = 1
        torch.autograd.grad(layer(features)[:, 1].sum(), features)
        assert delta[:, 1].tolist() == pytest.approx([0.05 / 5e5, 0.1 / 1e6])


def test_everywhere_cfm_mixes_each_view_with_the_same_clean_view():
    torch.manual_seed(0)
    model, inputs, outputs = nn.Sequential(nn.Flatten(), identity(3 * 36)), [], []
    model.register_forward_pre_hook(lambda _, given: inputs.append(given[0].detach().flatten(1)))
    model.register_forward_hook(lambda _, __, output: outputs.append(output.detach()))
    batch = Batch(torch.ones(1, 3, 6, 6), None, torch.tensor([0]), 0.1)
    EverywhereCFM(steps=1, chance=1, diversity=1).craft(model, batch)
    assert [int((clean == 1).sum()) for clean in inputs[::2]] == [3 * 36] + [3 * 4] * 4
    for clean, view, mixed in zip(inputs[::2], inputs[1::2], outputs[1::2], strict=True):
        # Painting comes first, so all 11 pixels of padding around the 5×5 view are black.
        assert (view == 0).sum() == 3 * 11
        shares = ((mixed - view) / (clean - view))[clean != view]
        assert 0 <= shares.min() < 0.5 < shares.max() <= 0.75
    assert not model[1]._forward_hooks


@pytest.mark.parametrize("norm", [nn.BatchNorm2d, BatchNormAct2d])
@pytest.mark.parametrize("true_gradient", [False, True])
def test_rapa_prunes_scales_and_biases_independently(norm, true_gradient):
    torch.manual_seed(0)
    layer = norm(4000, eps=1e-12).eval()
    nn.init.constant_(layer.weight, 2)
    nn.init.constant_(layer.bias, 1)
    ones = torch.ones(2, 4000, 1, 1, requires_grad=True)
    pruned = RaPA(pruning=0.2, true_gradient=true_gradient).pruned(layer, ones.detach())
    output = pruned(ones)
    (gradient,) = torch.autograd.grad(output.sum(), ones)
    # 0 is without both, 1 without the scale, 2 without the bias, and 3 with both.
    shares = output[0].flatten().long().bincount() / 4000
    assert shares.tolist() == pytest.approx([0.04, 0.16, 0.16, 0.64], abs=0.02)
    assert gradient[output == 1].unique().tolist() == [0 if true_gradient else 2]
    assert output[0].equal(output[1])
    assert not pruned(ones).equal(output)
    assert (layer.weight.min(), layer.bias.min()) == (2, 1)


def test_rapa_differentiates_a_layer_norm_unpruned_and_a_linear_layer_pruned():
    torch.manual_seed(0)
    inputs, weights = torch.rand(1, 50, requires_grad=True), torch.rand(1, 50)

    def both_ways(model):
        output = model(inputs)
        return output.detach(), torch.autograd.grad(output, inputs, weights)[0]

    norm = nn.LayerNorm(50)
    output, gradient = both_ways(RaPA(pruning=0.5).pruned(norm, inputs.detach()))
    assert 10 < (output == 0).sum() < 40
    torch.testing.assert_close(gradient, both_ways(norm)[1])

    output, gradient = both_ways(RaPA(pruning=0.5).pruned(identity(50), inputs.detach()))
    assert 10 < (output == 0).sum() < 40
    torch.testing.assert_close(gradient, weights * (output != 0))


def test_rapa_leaves_convolutions_alone():
    torch.manual_seed(0)
    # The norm layer's only parameter is 0 already.
    model = nn.Sequential(nn.Conv2d(3, 8, 1), nn.BatchNorm2d(8)).eval()
    model[1].weight = None
    assert RaPA(pruning=0.9).pruned(model, IMAGES)(IMAGES).equal(model(IMAGES))


@pytest.mark.parametrize("attack", [RaPA(), FTM()])
def test_rapa_and_ftm_get_the_surrogate_with_its_batch_norms(attack):
    written = nn.BatchNorm2d(3)
    model = SimpleNamespace(load=lambda _: written, prepare=lambda *_: nn.Identity())
    assert ResolvedModel(model, "", 16, False, 0).surrogate(CPU, attack) is written


def test_rapa_refuses_a_surrogate_whose_only_linear_layer_never_runs():
    model = tinted().eval()
    model.unused = nn.Linear(2, 2)
    with pytest.raises(AttackError, match="nothing to prune"):
        RaPA().craft(model, BATCH)


@pytest.mark.parametrize(
    ("attack", "remedy"),
    [
        (SU(), "su@layer="),
        (RaPA(), "rdi"),
        (CFM(), "rdi"),
        (FTM(), "rdi"),
        (EverywhereCFM(), "rdi"),
    ],
)
def test_a_surrogate_without_the_layers_is_refused_with_a_remedy(attack, remedy):
    with pytest.raises(AttackError, match=remedy):
        attack.craft(tinted().eval(), BATCH)


def test_ftm_leaves_alone_an_output_that_its_layer_needs_for_the_gradient():
    class SquashedLinear(nn.Linear):
        def forward(self, features):
            return super().forward(features).tanh()

    torch.manual_seed(0)
    plain = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 4)).requires_grad_(False)
    squashed = nn.Sequential(nn.Flatten(), SquashedLinear(3 * 32 * 32, 4)).requires_grad_(False)
    images, targets = torch.rand(2, 3, 32, 32), torch.tensor([1, 2])
    for model in plain, squashed:
        crafted = FTM(steps=5, chance=1).craft(model, Batch(images, targets, targets, eps=0.1))
        assert (model(crafted) > model(images))[range(2), targets].all()
