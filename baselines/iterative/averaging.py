"""Averaging the gradients of several copies of each image, one pass at a time."""

from collections.abc import Iterator

from torch import Tensor

from baselines.iterative.loop import IterativeAttack, State
from benchmark.attack.fields import Copies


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
        return mean(state.gradient_at(state.images) for _ in range(self.copies))

    def passes_per_step(self) -> int:
        return self.copies
