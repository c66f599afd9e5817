import pytest
import torch
import torch.nn.functional as F
from toys import blind, tinted

from baselines.iterative.ce import CE
from baselines.iterative.dim import DIM
from baselines.iterative.diversity import enlarge_and_pad
from baselines.iterative.logits import Logits
from baselines.iterative.mi_fgsm import MIFGSM
from baselines.iterative.po_trip import PoTrip, poincare_distance
from baselines.iterative.tim import TIM
from benchmark.attack.budget import craft
from benchmark.attack.filters import blur
from benchmark.attack.interface import Batch
from benchmark.errors import BenchmarkError

ATTACKS = [MIFGSM, DIM, TIM, PoTrip, Logits, CE]
GREY = torch.full((2, 3, 32, 32), 128, dtype=torch.uint8)
LABELS, TARGETS = torch.tensor([1, 2]), torch.tensor([0, 4])


@pytest.mark.parametrize(
    ("attack", "steps", "alpha", "diversity", "kernel", "normalise"),
    [
        (MIFGSM(), 10, 1.6, 0, 1, True),
        (DIM(), 20, 1, 0.5, 1, True),
        (TIM(), 10, 1.6, 0, 15, True),
        (PoTrip(), 20, 0.8, 0.7, 5, False),
        (Logits(), 300, 2, 0.7, 5, False),
        (CE(), 300, 2, 0.7, 5, True),
    ],
)
def test_defaults_are_the_authors(attack, steps, alpha, diversity, kernel, normalise):
    assert (attack.steps, attack.step * 16, attack.momentum) == (steps, alpha, 1)
    assert (attack.diversity, attack.kernel, attack.normalise) == (diversity, kernel, normalise)


def test_smoothing_kernels():
    impulse = F.pad(torch.ones(1, 3, 1, 1), (10, 10, 10, 10))
    five = torch.tensor([0.00665, 0.19423, 0.59826, 0.19423, 0.00665])
    found = Logits().smooth(impulse)[0, 0, 8:13, 8:13]
    torch.testing.assert_close(found, five.outer(five), atol=1e-5, rtol=0)
    assert TIM().smooth(impulse)[0, 0, 10, 10].sqrt() == pytest.approx(0.17118, abs=1e-5)
    three = blur(torch.tensor([[0.0, 0, 0], [0, 1, 0], [0, 0, 0]]), size=3, sigma=1)
    assert [three[1, 1], three[0, 1], three[0, 0]] == pytest.approx(
        [0.2042, 0.1238, 0.0751], abs=5e-5
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_po_trip_loss(dtype):
    logits = F.pad(torch.tensor([[4, 2, -2]] * 2, dtype=dtype), (0, 997))
    batch = Batch(None, labels=torch.tensor([1, 0]), targets=torch.tensor([0, 1]), eps=0)
    assert PoTrip().loss(logits, batch).tolist() == pytest.approx([11.695242, 12.546692], abs=5e-6)
    assert poincare_distance(logits, batch.targets)[1] == pytest.approx(12.542540, abs=5e-6)


@pytest.mark.parametrize(("side", "canvas"), [(299, 330), (224, 247)])
def test_diversity_enlarges_onto_a_larger_canvas(side, canvas):
    torch.manual_seed(0)
    views = [enlarge_and_pad(torch.ones(1, 1, side, side), fill=0) for _ in range(300)]
    assert {view.shape[-2:] for view in views} == {(canvas, canvas)}
    assert {int(view.sum().sqrt()) for view in views} == set(range(side, canvas))


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_attack_reaches_its_targets(attack):
    model = tinted().eval()
    pixels = GREY + torch.tensor([1, 3, 2], dtype=torch.uint8).view(3, 1, 1)
    crafted = craft(attack(steps=20, fill=0.5), model, pixels, LABELS, TARGETS, 16)
    assert model(crafted / 255).argmax(1).tolist() == [0, 4]


@pytest.mark.parametrize("attack", ATTACKS)
def test_a_zero_gradient_leaves_the_image_alone(attack):
    assert craft(attack(steps=2), blind().eval(), GREY, LABELS, TARGETS, 16).equal(GREY)


def test_nan_from_the_surrogate_is_an_error():
    with pytest.raises(BenchmarkError, match="NaN"):
        craft(MIFGSM(), lambda x: tinted()(x) * torch.nan, GREY, LABELS, TARGETS, 16)
