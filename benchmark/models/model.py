"""A model by name. Nothing is downloaded or built until it is asked for."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from benchmark.files import digest
from benchmark.models.classifier import Classifier
from benchmark.models.fast.tuning import tuned


class Model(ABC):
    name: str
    title: str
    origin: str
    classes: int
    wraps: bool = False
    """Whether it may hold another model's weights under names of its own."""
    sources: Sequence[Path] = ()
    """The files whose code decides its output."""
    cost: float = 1
    backbone: str = ""
    """The classifier behind a defense, for its column's label."""
    departures: Sequence[str] = ()
    """How a defense differs from its authors', for the same label."""
    has_gradients: bool = False
    """Whether it can be a surrogate."""
    is_users: bool = False
    """Whether it is outside the catalogue."""
    is_paid: bool = False
    """Whether it is a service that charges for each image."""
    expected_sha256: str = ""
    """The pinned hash, which is known before any download."""

    @property
    def full_title(self) -> str:
        return (
            f"{self.title} + {self.backbone}" if self.backbone and "+" in self.name else self.title
        )

    @property
    def download(self) -> str | None:
        """What would have to be downloaded first."""
        return None

    @cached_property
    @abstractmethod
    def sha256(self) -> str:
        """The identity of the weights. Raises `Unavailable` if they can't be had."""

    @abstractmethod
    def load(self, size: int | None = None) -> Classifier:
        """The classifier, resizing images of `size` to its own size; with None, not resizing."""

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, sealed: bool = False
    ) -> Classifier:
        """The same function as `load`, on `device`, and as fast as it can be made.

        `sealed` promises that no one will reach its layers, or take two gradients of one pass.
        """
        # Only the catalogue's networks are known to take sealing.
        return tuned(self.load(size), device, dtype, sealed and not self.is_users)

    def shares_weights(self, other: "Model") -> bool:
        if (self.wraps or other.wraps) and self.has_gradients and other.has_gradients:
            return self._parameters_digest == other._parameters_digest
        return self.sha256 == other.sha256

    @cached_property
    def _parameters_digest(self) -> str:
        hashes = sorted(tensor_digest([weights]) for weights in self.load().parameters())
        return digest(hashes or self.sha256)


def tensor_digest(tensors: Iterable[Tensor]) -> str:
    hasher = hashlib.sha256()
    for tensor in tensors:
        hasher.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return hasher.hexdigest()
