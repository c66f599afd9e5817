"""The base class of models. Nothing is downloaded or built until it is needed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import product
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
    """What was found out about a user's module or ONNX file, even one behind a defense."""
    code: str = ""
    """A hash of a user's code and settings, as they were when the model was built."""
    sources: Sequence[Path] = ()
    """The source files that its output depends on."""
    cost: float = 1
    backbone: str = ""
    """The classifier behind a defense, for its column's label."""
    defense_settings: tuple[str, ...] = ()
    """As `name=value`. With `sha256`, they say which defense an attack has seen."""
    members: Sequence["Model"] = ()
    """The models of an ensemble."""
    notes: Sequence[str] = ()
    """How it differs from what its name suggests, for its column's label."""
    has_gradients: bool = False
    """Whether it can be a surrogate."""
    is_users: bool = False
    """Whether it is outside the catalogue."""
    is_paid: bool = False
    """Whether it is a service that charges for each image."""
    training_photos: Sequence[str] = ()
    """Content hashes of the photos that its purifier was trained on, which may not be scored."""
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
        """What would have to be downloaded first, if anything."""
        return None

    @cached_property
    @abstractmethod
    def sha256(self) -> str:
        """The hash of its weights. Raises `Unavailable` if they are missing."""

    @abstractmethod
    def load(self, size: int | None = None) -> Classifier:
        """Return the classifier. Unless `size` is None, it resizes from that to its own size."""

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        """Return what `load` does, on `device` and optimised for speed.

        `fused` promises that no one will reach its layers, or take two gradients of one pass.
        """
        # Fusing is tested only on the catalogue's networks.
        return tuned(self.load(size), device, dtype, fused and not self.is_users, size)

    @property
    def undefended(self) -> "Model":
        """The classifier behind any defenses."""
        return self

    @cached_property
    def weights(self) -> Weights:
        return Weights.of(self.load().state_dict().values(), self.classes)

    def shares_weights(self, other: "Model") -> bool:
        """Return whether an attack on one is white-box for the other."""
        if self.sha256 == other.sha256:
            return True
        if self.members or other.members:
            pairs = product(self.members or [self], other.members or [other])
            return any(first.shares_weights(second) for first, second in pairs)
        # Only a user's model can contain another. A defended model is never white-box.
        comparable = not any(model.backbone or model.is_paid for model in (self, other))
        is_users = bool(self.examination or other.examination)
        return comparable and is_users and self.weights.overlap(other.weights)
