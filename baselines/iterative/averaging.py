"""Averaging the gradients of several copies of each image."""

from collections.abc import Iterator
from itertools import batched
from typing import cast

from torch import Tensor

from baselines.iterative.loop import IterativeAttack, State
from benchmark.attack.fields import Copies

FULL_BATCH = 8
"""In a smaller batch, each image takes a CPU up to twice as long."""


def mean(gradients: Iterator[Tensor]) -> Tensor:
    """Add up gradients as they come, so that memory doesn't grow with their number."""
    total, count = next(gradients), 1
    for gradient in gradients:
        total, count = total + gradient, count + 1
    return total / count


class AveragedAttack(IterativeAttack):
    """Each step averages several gradients, each with its own random draws."""

    copies: Copies = 20

    def gradient(self, state: State) -> Tensor:
        at_once = max(1, FULL_BATCH // len(state.images)) if self.can_batch_copies() else 1
        counts = map(len, batched(range(self.copies), at_once))
        return cast(Tensor, sum(state.gradient_at(state.images, n) for n in counts)) / self.copies

    def can_batch_copies(self) -> bool:
        """Return whether all copies have one size, and get their randomness from `transform`."""
        return False

    def passes_per_step(self) -> int:
        return self.copies
