"""The base class of all attacks, and the batch of images that an attack gets."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from torch import Tensor, nn

from benchmark.attack.fields import Steps
from benchmark.errors import BenchmarkError
from benchmark.settings import Goal as Goal
from benchmark.settings import Settings
from benchmark.sources import OUR_PACKAGES

Surrogate = Callable[[Tensor], Tensor]
"""The model that an attack is crafted on. It maps fp32 RGB images in [0, 1] to logits."""


class AttackError(BenchmarkError):
    """An attack can't do what it was asked to. The message says what to change."""


@dataclass(frozen=True)
class Batch:
    images: Tensor
    """N×3×H×W in [0, 1], on 8-bit levels."""
    labels: Tensor
    targets: Tensor
    """For an untargeted goal, these are the labels."""
    eps: float
    """The largest change of a pixel, on the [0, 1] scale."""
    goal: Goal = "targeted"

    def goal_loss(self, loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor) -> Tensor:
        """Return `loss` for the targets or, for an untargeted goal, minus that for the labels."""
        return loss(logits, self.targets) if self.goal == "targeted" else -loss(logits, self.labels)


class Attack(Settings):
    """A subclass defines `craft`. Its fields are its settings, with its authors' defaults."""

    title: ClassVar[str] = ""
    goals: ClassVar[tuple[Goal, ...]] = ("targeted",)
    """The goals that it supports."""
    bounded: ClassVar[bool] = True
    """Whether ε applies to it."""
    needs_surrogate: ClassVar[bool] = True
    fast_surrogate: ClassVar[bool] = False
    """Set it to get the surrogate with batch norm folded, and in bf16 where that is faster."""

    @abstractmethod
    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        """Return adversarial images within `batch.eps` of `batch.images`."""

    def gradient_passes(self) -> int:
        """Return how many gradients of the surrogate it takes to craft one image."""
        return 1

    def group_size(self) -> int | None:
        """Return the batch size that it needs, if its result for an image depends on the others."""
        return None

    def uses_hooks(self) -> bool:
        """Return whether it reads or changes the surrogate's layers, which then can't be fused."""
        return False

    def cannot_hook(self, network: nn.Module) -> str:
        """If it `uses_hooks`, return why it can't on this network, or else an empty string."""
        return ""

    def files(self, targets: Sequence[int]) -> list[Path]:
        """Return the files that it reads. If one changes, the images are crafted again."""
        lists = (value if isinstance(value, list | tuple) else [value] for _, value in self)
        return [value for values in lists for value in values if isinstance(value, Path)]

    @classmethod
    def is_built_in(cls) -> bool:
        """Return whether this project defines the class. A user's subclass isn't built in."""
        return cls.__module__.partition(".")[0] in ("baselines", "lfaa")

    def takes_fast_surrogate(self) -> bool:
        return self.is_built_in() or self.fast_surrogate


class SteppedAttack(Attack):
    """An attack whose result after n steps doesn't depend on how many steps follow.

    The runner computes rows that differ only in `steps` from one run of the longest.
    """

    steps: Steps = 10

    setup_steps: ClassVar[int] = 0
    """How many of the `steps` take no gradient, and leave the images as they are."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        # These methods can read `batch.targets`. So a user's class that has one is taken to be
        # targeted, unless it says otherwise.
        users = (
            base for base in cls.__mro__ if base.__module__.partition(".")[0] not in OUR_PACKAGES
        )
        defined = {name for base in users for name in vars(base)}
        if "goals" not in defined and defined & {
            "craft",
            "snapshots",
            "loss",
            "gradient",
            "update",
        }:
            cls.goals = ("targeted",)

    @abstractmethod
    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        """Yield the images after each of these step counts, which are in increasing order."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        (images,) = self.snapshots(model, batch, [self.steps])
        return images

    def passes_per_step(self) -> int:
        """Return how many gradients of the surrogate one step takes."""
        return 1

    def step_share(self) -> float:
        """Return the setting `step` if it is a share of ε. A leaderboard may then raise it."""
        return 1

    def gradient_passes(self) -> int:
        return self.steps * self.passes_per_step()
