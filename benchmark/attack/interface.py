"""What every attack is: settings, and a way to turn a batch of images into adversarial ones."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from torch import Tensor

from benchmark.attack.fields import Steps
from benchmark.errors import BenchmarkError
from benchmark.settings import Settings

Surrogate = Callable[[Tensor], Tensor]
"""From fp32 RGB in [0, 1] to logits."""


class AttackError(BenchmarkError):
    """An attack can't serve what it was asked for. The message says what to change."""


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
    bounded: ClassVar[bool] = True
    """Whether ε applies to it."""
    needs_surrogate: ClassVar[bool] = True
    targeted: ClassVar[bool] = True
    """If not, it ignores the targets, and succeeds wherever an image loses its label."""
    fast_surrogate: ClassVar[bool] = False
    """Whether a user's attack accepts a surrogate with batch norm folded, and perhaps in bf16."""

    @abstractmethod
    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        """Images within `batch.eps` of `batch.images` that should be taken for the targets."""

    def gradient_passes(self) -> int:
        """Gradients of the surrogate per crafted image. With 0, it needs none to craft."""
        return 1

    def group_size(self) -> int | None:
        """How many images it must get at once, if it mixes them. Otherwise any number will do."""
        return None

    @classmethod
    def is_built_in(cls) -> bool:
        """False for a user's subclass of a built-in attack, whose code may do anything."""
        return cls.__module__.partition(".")[0] in ("baselines", "lfaa")

    def takes_fast_surrogate(self) -> bool:
        return self.is_built_in() or self.fast_surrogate

    def looks_inside(self) -> bool:
        """Whether it reaches the surrogate's layers, which must then stay as they were written."""
        return False

    def files(self, targets: Sequence[int]) -> list[Path]:
        """What it reads to serve these targets. A change to one crafts the images again."""
        return [value for _, value in self if isinstance(value, Path)]

    def departures(self) -> list[str]:
        """The settings that differ from the authors'."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        return [f"{name}={value}" for name, value in self if value != defaults[name]]


class SteppedAttack(Attack):
    """An attack whose shorter runs are the first steps of its longer ones, so one serves all."""

    steps: Steps = 10

    @abstractmethod
    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        """The images after each of these numbers of steps, which rise."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        (images,) = self.snapshots(model, batch, [self.steps])
        return images

    def gradient_passes(self) -> int:
        return self.steps
