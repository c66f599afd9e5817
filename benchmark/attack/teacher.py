"""What a generator is shown in training, and how the surrogate judges what it makes."""

from dataclasses import dataclass

from torch import Tensor

from benchmark.attack.interface import Surrogate
from benchmark.attack.views import random_affine

ZOOMS, DEGREES = (0.75, 1.55), 14


@dataclass
class Teacher:
    """`seen` counts each target's images so far, for lessons that get harder."""

    surrogate: Surrogate
    affine: bool | str
    budget: int

    def show(self, crops: Tensor, seen: int) -> Tensor:
        return crops

    def judge(self, crafted: Tensor, seen: int) -> Tensor:
        late = min(1, 2 * seen / self.budget - 0.5)
        if (strength := late if self.affine == "late" else float(self.affine)) <= 0:
            return self.surrogate(crafted)
        low, high = (zoom**strength for zoom in self.zooms(seen))
        return self.surrogate(random_affine(crafted, (low, high), strength * DEGREES))

    def zooms(self, seen: int) -> tuple[float, float]:
        return ZOOMS
