"""The base class of a generator architecture's settings."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from pydantic import Field
from torch import nn

from benchmark.settings import Settings

Builder = Callable[[int, Sequence[int]], nn.Module]
"""Makes a generator, given the surrogate's number of classes and the targets to learn."""


class Architecture(Settings):
    name: ClassVar[str]
    """The value of the setting `generator` that chooses it."""
    separate_weights: ClassVar[bool] = False
    """Whether each target has weights of its own. If so, a step takes a full batch for each."""

    conditional: bool = True
    """Whether one generator learns a group of targets. If not, each target gets its own."""
    group: int = Field(50, ge=1)
    """The most targets in such a group."""

    @abstractmethod
    def build(self, classes: int, targets: Sequence[int]) -> nn.Module:
        """Return a new module from images and targets to patterns in [-1, 1]."""

    @abstractmethod
    def cost(self) -> float:
        """Return its rough time for a gradient, relative to ResNet-50's."""
