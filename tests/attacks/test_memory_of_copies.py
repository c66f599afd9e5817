"""An attack's memory doesn't grow with the number of copies that it averages."""

import weakref

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from baselines.iterative.admix import Admix
from baselines.iterative.bsr import BSR
from baselines.iterative.decowa import DeCowA
from baselines.iterative.everywhere import Everywhere
from baselines.iterative.rapa import RaPA
from baselines.iterative.s4st import S4ST
from baselines.iterative.sia import SIA
from baselines.iterative.sim import SIM
from baselines.iterative.vmi_fgsm import VMIFGSM
from benchmark.attack.interface import Batch

COUNTS = {
    Admix: "partners",
    BSR: "copies",
    DeCowA: "copies",
    Everywhere: "cells",
    RaPA: "copies",
    S4ST: "copies",
    SIA: "copies",
    SIM: "scales",
    VMIFGSM: "neighbours",
}


class Memory(TorchDispatchMode):
    """Measures the most bytes that tensors made under it hold at one time."""

    def __init__(self):
        super().__init__()
        self.storages, self.peak = weakref.WeakSet(), 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.storages.add(result.untyped_storage())
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self.storages))
        return result


def peak_bytes(attack):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 64, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 4)
    model, targets = nn.Sequential(*layers).requires_grad_(False), torch.arange(8) % 4
    with Memory() as memory:
        attack.craft(model, Batch(torch.rand(8, 3, 32, 32), targets, targets, eps=0.1))
    return memory.peak


@pytest.mark.parametrize("kind", COUNTS)
def test_four_times_the_copies_take_the_same_memory(kind):
    # Both make eight random draws, since S4ST's views differ in size.
    few, many = (peak_bytes(kind(steps=8 // n, **{COUNTS[kind]: n})) for n in (2, 8))
    assert few > 8 * 64 * 32 * 32 * 4
    assert many < 1.1 * few
