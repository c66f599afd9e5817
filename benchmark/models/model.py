"""A model by name. Nothing is downloaded or built until it is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch

from benchmark.models.classifier import Classifier
from benchmark.models.examination.probe import Examination
from benchmark.models.fast.tuning import tuned
from benchmark.models.weights import Weights


class Model(ABC):
    name: str
    title: str
    origin: str
    classes: int
    examination: Examination | None = None
    """Of a user's module or ONNX file, which may stand behind a defense."""
    code: str = ""
    """A hash of a user's code and settings, as they were when the model was built."""
    sources: Sequence[Path] = ()
    """The files whose code decides its output."""
    cost: float = 1
    backbone: str = ""
    """The classifier behind a defense, for its column's label."""
    notes: Sequence[str] = ()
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
    def is_random(self) -> bool:
        return self.examination is not None and self.examination.is_random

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
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        """The same function as `load`, on `device`, and as fast as it can be made.

        `fused` promises that no one will reach its layers, or take two gradients of one pass.
        """
        # Only the catalogue's networks are known to take sealing.
        return tuned(self.load(size), device, dtype, fused and not self.is_users)

    @property
    def undefended(self) -> "Model":
        """The classifier behind any defenses."""
        return self

    @cached_property
    def weights(self) -> Weights:
        return Weights.of(self.load().state_dict().values(), self.classes)

    def shares_weights(self, other: "Model") -> bool:
        """Whether an attack on one is white-box for the other."""
        if self.sha256 == other.sha256:
            return True
        # Only a user's model can hold another, and an attacker hasn't seen a defense.
        comparable = not any(model.backbone or model.is_paid for model in (self, other))
        is_users = bool(self.examination or other.examination)
        return comparable and is_users and self.weights.overlap(other.weights)
