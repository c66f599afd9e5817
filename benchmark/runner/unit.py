"""The piece of work that is stored, reused and resumed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from benchmark.experiments.protocol import Protocol
from benchmark.files import digest
from benchmark.models.model import Model
from benchmark.runner.fingerprint import fingerprint
from benchmark.runner.workshop import Workshop


class Tick(NamedTuple):
    share: float
    """How much of the unit is done, from 0 to 1."""
    news: str = ""
    resumed: bool = False
    """Whether that share was done by an earlier run, and so says nothing about speed."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A model as this run uses it."""

    model: Model
    sha256: str
    size: int | None
    """The size that it resizes from, if it does."""

    @classmethod
    def of(cls, model: Model, protocol: Protocol, dry_run: bool = False) -> "Subject":
        sha256 = model.expected_sha256 if dry_run and model.download else model.sha256
        return cls(model, sha256, protocol.size if protocol.resize else None)

    @cached_property
    def key(self) -> str:
        return digest(
            self.sha256,
            self.size,
            self.model.origin,
            [fingerprint(source) for source in self.model.sources],
        )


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

    @property
    @abstractmethod
    def key(self) -> str: ...

    @abstractmethod
    def compute(self) -> Iterator[Tick]:
        """Put the result in the store."""

    @property
    def done(self) -> bool:
        return self.key in self.workshop.store

    def read(self, name: str) -> Tensor:
        return self.workshop.store.read(self.key, name)
