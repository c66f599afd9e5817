"""The augmentation before and after a generator, which may change as training goes on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

from benchmark.training.views import random_affine

ZOOMS, DEGREES = (0.75, 1.55), 14


@dataclass
class Curriculum:
    """In each method, `seen` is the number of training images so far, for each target."""

    surrogate: Callable[[Tensor], Tensor]
    affine: bool | str
    budget: int
    plain_images: float = field(default=0, kw_only=True)
    """The number of first images that are never transformed."""

    def inputs(self, crops: Tensor, seen: int) -> Tensor:
        """Return the images that the generator gets."""
        return crops

    def logits(self, adversarial: Tensor, seen: int) -> Tensor:
        """Return the surrogate's logits, after any random zoom and rotation."""
        strength = self.affine_strength(seen)
        if strength == 0:
            return self.surrogate(adversarial)
        low, high = (zoom**strength for zoom in self.zooms(seen))
        return self.surrogate(random_affine(adversarial, (low, high), strength * DEGREES))

    def affine_strength(self, seen: int) -> float:
        """Return a value from 0 to 1. A late transform grows over the middle half of training."""
        if not self.affine or seen < self.plain_images:
            return 0
        return min(1, max(0, 2 * seen / self.budget - 0.5)) if self.affine == "late" else 1

    def zooms(self, seen: int) -> tuple[float, float]:
        """Return the smallest and the largest zoom."""
        return ZOOMS
