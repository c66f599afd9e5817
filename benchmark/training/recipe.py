"""The settings that the training loop reads: length, learning rate and when to stop."""

import math
from abc import abstractmethod
from typing import Literal

import torch
from pydantic import Field
from torch import nn

from benchmark.settings import Settings


class Recipe(Settings):
    budget: int = Field(400_000, ge=1, le=10**9)
    """The number of training images for each target."""
    lr: float = Field(5e-4, gt=0)
    decay: bool | Literal["cosine", "late"] = False
    """Whether the learning rate falls to zero: linearly, along a cosine, or over the last half."""
    held_out: int = Field(200, ge=1)
    """Photos kept out of training to draw the learning curve; at most a fifth of all photos."""
    checks: int = Field(40, ge=1)
    """The number of points on that curve."""
    patience: int = Field(5, ge=0)
    """Stop once success is above 50% and this many checks gain under a point. With 0, never."""

    @abstractmethod
    def build_optimiser(self, network: nn.Module) -> torch.optim.Optimizer: ...

    def held_out_of(self, photos: int) -> int:
        """Return how many of that many photos are held out."""
        return max(1, min(self.held_out, photos // 5))

    def lr_scale(self, progress: float) -> float:
        """Return the factor on the learning rate. `progress` runs from 0 to 1."""
        if self.decay == "cosine":
            return math.sin((1 - progress) * math.pi / 2) ** 2
        if self.decay == "late":
            return min(1, 2 * (1 - progress))
        return 1 - progress if self.decay else 1
