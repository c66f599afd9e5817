"""The piece of work that is stored, reused and resumed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from benchmark.runner.workshop import Workshop


class Tick(NamedTuple):
    share: float
    """How much of the unit is done, from 0 to 1."""
    news: str = ""
    resumed: bool = False
    """Whether that share was done by another process, and so says nothing about speed."""


class Unit(ABC):
    """A unit's file holds all of its code, which its key covers along with its inputs."""

    workshop: Workshop

    @property
    @abstractmethod
    def label(self) -> str:
        """What it is doing, for people."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Roughly, in gradients of one 224 px image through ResNet-50."""

    @cached_property
    @abstractmethod
    def key(self) -> str: ...

    @abstractmethod
    def pixels(self) -> Tensor:
        """The images that it works on. Another thread reads them, while the device is busy."""

    @abstractmethod
    def compute(self, pixels: Tensor) -> Iterator[Tick]:
        """Put the result in the store."""

    @property
    def done(self) -> bool:
        return self.key in self.workshop.store

    def read(self) -> dict[str, Tensor]:
        """Its result, without any images."""
        return self.workshop.store.figures(self.key)
