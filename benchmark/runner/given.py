"""A row whose images were crafted by other code."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import DirectoryPath
from torch import Tensor

from benchmark.attack.interface import Attack, AttackError, Batch, Surrogate


class Given(Attack):
    """PNGs that were crafted elsewhere, each named like its clean image."""

    title = "Given images"
    goals = ("targeted", "untargeted")
    needs_surrogate = False

    folder: DirectoryPath

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        raise AttackError("Given images are read and not crafted. Use `benchmark score`.")

    @classmethod
    def is_built_in(cls) -> bool:
        return True

    def files(self, targets: Sequence[int]) -> list[Path]:
        return []  # Each shard hashes its own files.
