from collections.abc import Sequence
from pathlib import Path

from pydantic import FilePath
from torch import Tensor

from benchmark.attack.budget import project
from benchmark.attack.donor import SAMPLE_CLASS, donor_like
from benchmark.attack.interface import Attack, AttackError, Batch, Surrogate
from lfaa.frequency import Sigma, low_pass


class Swap(Attack):
    """Gives each image the high frequencies of one donor photo, with no limit ε (Table 1)."""

    title = "High-frequency swap"
    bounded = needs_surrogate = False

    k: Sigma = 4
    donor: FilePath | None = None
    """By default, the bull mastiff among the sample photos."""
    shows: int | None = None
    """The class of `donor`."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        donor = donor_like(batch.images, self.donor)
        return (low_pass(batch.images, self.k) + donor - low_pass(donor, self.k)).clamp(0, 1)

    def files(self, targets: Sequence[int]) -> list[Path]:
        if (self.donor is None) != (self.shows is None):
            raise AttackError("Set swap.donor to a photo, and swap.shows to its class's index.")
        if set(targets) != {shown := SAMPLE_CLASS if self.shows is None else self.shows}:
            raise AttackError(f"The swap aims at its donor's class. Give --target {shown}.")
        return super().files(targets)

    def gradient_passes(self) -> int:
        return 0


class ClippedSwap(Swap):
    """The swap, projected onto the ε-ball. The paper mentions no projection for Table 1."""

    title = "High-frequency swap, clipped"
    bounded = True

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        return project(super().craft(model, batch), batch.images, batch.eps)
