"""APGD and Square, beside pyautoattack's."""

import pytest
import torch
from pyautoattack.autopgd_base import APGDAttack, APGDAttack_targeted
from pyautoattack.square import SquareAttack
from torch import nn

from baselines.white_box.apgd import APGD, TargetedAPGD
from baselines.white_box.square import Square
from benchmark.attack.budget import craft

IMAGES, EPS = 300, 2


@pytest.fixture(scope="module")
def problem():
    """A small network, random images, and its own predictions as their labels."""
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(3, 8, 3, 2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(200, 10),
        nn.BatchNorm1d(10, momentum=1),
    )
    model, pixels = (
        nn.Sequential(*layers).requires_grad_(False),
        torch.randint(256, (IMAGES, 3, 12, 12)).byte(),
    )
    model(pixels / 255)
    return model.eval(), pixels, model(pixels / 255).argmax(1)


@pytest.mark.parametrize(
    ("ours", "peer", "settings"),
    [
        (APGD(steps=20), APGDAttack, {"n_iter": 20}),
        (
            TargetedAPGD(steps=20, classes=3),
            APGDAttack_targeted,
            {"n_iter": 20, "n_target_classes": 3},
        ),
        (Square(queries=300), SquareAttack, {"n_queries": 300, "resc_schedule": False}),
    ],
    ids=["apgd-ce", "apgd-t", "square"],
)
def test_robust_accuracy_is_pyautoattacks(problem, ours, peer, settings):
    model, pixels, labels = problem
    torch.manual_seed(0)
    crafted = craft(ours, model, pixels, labels, labels, EPS) / 255
    theirs = peer(model, eps=EPS / 255, seed=0, device="cpu", **settings).perturb(
        pixels / 255, labels
    )
    found, expected = (
        (model(x).argmax(1) == labels).float().mean().item() for x in (crafted, theirs)
    )
    assert 0.2 < expected < 0.8
    assert found == pytest.approx(expected, abs=0.03)


def test_two_classes_are_enough():
    model = nn.Sequential(nn.Flatten(), nn.Linear(48, 2, bias=False)).requires_grad_(False)
    model[1].weight.copy_(torch.stack([torch.ones(48), -torch.ones(48)]))
    model[1].bias = nn.Parameter(torch.tensor([-24.0, 24.0]))
    pixels, labels = torch.full((1, 3, 4, 4), 130).byte(), torch.tensor([0])
    for attack in APGD(), TargetedAPGD(), Square(queries=200):
        assert model(craft(attack, model, pixels, labels, labels, 8) / 255).argmax() == 1


@pytest.mark.parametrize("attack", [APGD(steps=5), TargetedAPGD(steps=5), Square(queries=20)])
def test_the_batch_size_does_not_change_a_result(problem, attack):
    model, pixels, labels = problem

    def crafted(rows):
        torch.manual_seed(0)
        return craft(attack, model, pixels[rows], labels[rows], None, EPS)

    assert crafted(slice(10))[5:].equal(crafted(slice(5, 10)))


def test_square_queries_the_model_in_fp32():
    assert not Square().takes_fast_surrogate()
