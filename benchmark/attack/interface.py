"""What every attack is: settings, and a way to turn a batch of images into adversarial ones."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from benchmark.settings import Settings

Surrogate = Callable[[Tensor], Tensor]
"""From fp32 RGB in [0, 1] to logits."""


@dataclass(frozen=True)
class Batch:
    images: Tensor
    """N×3×H×W in [0, 1], on 8-bit levels."""
    labels: Tensor
    targets: Tensor
    eps: float
    """The L∞ budget, on the [0, 1] scale."""


class Attack(Settings):
    """Its fields are its settings, with its authors' values as defaults."""

    title: ClassVar[str] = ""

    @abstractmethod
    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        """Images within `batch.eps` of `batch.images` that should be taken for the targets."""

    def gradient_passes(self) -> int:
        """Gradients of the surrogate per crafted image. Only the time estimate reads it."""
        return 1

    def departures(self) -> list[str]:
        """The settings that differ from the authors'."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        return [f"{name}={value}" for name, value in self if value != defaults[name]]
