"""Run by `tox -e bench`. Nothing here asserts a time."""

import pytest
import torch
import torchattacks

from baselines.mi_fgsm import MIFGSM
from benchmark.attack.budget import craft
from benchmark.models.hardware import Hardware
from benchmark.models.tuning import tuned


def ours(model, pixels, labels, targets):
    hardware = Hardware.choose("cpu")
    fast = tuned(model, hardware.device, hardware.dtype)
    return lambda: craft(MIFGSM(), fast, pixels, labels, targets, 16) / 255


def peer(model, pixels, labels, targets):
    attack = torchattacks.MIFGSM(model, eps=16 / 255, alpha=1.6 / 255, steps=10, decay=1)
    attack.set_mode_targeted_by_label(quiet=True)
    return lambda: attack(pixels / 255, targets)


# The peer goes first, as it comes: choosing our hardware tunes the whole process's allocator.
@pytest.mark.parametrize("prepare", [peer, ours], ids=["torchattacks", "ours"])
def test_ten_steps_on_resnet50(benchmark, resnet50, sample, prepare):
    pixels, labels, targets = (part[:10] for part in sample)
    crafted = benchmark.pedantic(prepare(resnet50, pixels, labels, targets), rounds=4)
    assert torch.eq(resnet50(crafted).argmax(1), targets).sum() >= 9
