"""A unit: one piece of work, whose result is cached."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from benchmark.runner.context import RunContext


class Progress(NamedTuple):
    fraction: float
    """How much of the unit is done, from 0 to 1."""
    message: str = ""
    resumed: bool = False
    """Whether another process did that work, which then says nothing about this one's speed."""
    finished: bool = False


class Unit(ABC):
    """Its key is a hash of its inputs, and of its file's code with all that the file imports."""

    context: RunContext

    @property
    @abstractmethod
    def label(self) -> str:
        """The text beside the progress bar."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Its rough time, in gradients of one 224 px image through ResNet-50."""

    @cached_property
    @abstractmethod
    def key(self) -> str: ...

    @abstractmethod
    def pixels(self) -> Tensor:
        """Return its input images. A second thread calls this while the device is busy."""

    @abstractmethod
    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        """Put the result in the store."""

    @property
    def at_once(self) -> int:
        """How many units like this one a process can run at the same time."""
        return 1

    @property
    def done(self) -> bool:
        return self.key in self.context.store

    def read(self) -> dict[str, Tensor]:
        """Return its result, without any images."""
        return self.context.store.figures(self.key)
