"""What a generator is shown in training, and how the surrogate judges what it makes."""

from dataclasses import dataclass

from torch import Tensor

from benchmark.attack.interface import Surrogate
from benchmark.attack.views import random_affine

ZOOMS, DEGREES = (0.75, 1.55), 14


@dataclass
class Teacher:
    """`seen` counts each target's images so far, for a teacher whose lessons get harder."""

    surrogate: Surrogate
    affine: bool

    def show(self, crops: Tensor, seen: int) -> Tensor:
        return crops

    def judge(self, crafted: Tensor, seen: int) -> Tensor:
        return self.surrogate(random_affine(crafted, ZOOMS, DEGREES) if self.affine else crafted)
