"""The training loop. Each step's seed comes from its position, so a resumed run ends the same."""

import io
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, Damaged
from benchmark.files import seed_of, write_atomically
from benchmark.models.checkpoint import load_zip
from benchmark.models.hardware import Hardware
from benchmark.plugins import refuse_late_edits
from benchmark.training.card import CurvePoint
from benchmark.training.recipe import Recipe
from benchmark.training.step_graph import StepGraph

SAVE_EVERY_SECONDS = 60


class Task(ABC):
    """A network with its data and its loss. `seen` is the number of training images so far."""

    network: nn.Module
    target_count: int = 1
    """The task gets the recipe's `budget` of images this many times."""

    @abstractmethod
    def backward(self, seen: int, lr_scale: float | Tensor) -> Tensor:
        """Compute the gradients for one batch, and return each image's loss."""

    @abstractmethod
    def evaluate(self, seen: int) -> dict[int, float]:
        """Return the success on held-out images in percent, by target."""

    def graph_key(self, seen: int) -> Hashable:
        """Return the values that a CUDA graph of this step would hold fixed, such as its shapes."""
        return None


@dataclass
class Trainer:
    task: Task
    recipe: Recipe
    seed: int
    hardware: Hardware
    graphed: bool = False
    """Whether steps are replayed as CUDA graphs. The task must then never wait for the GPU."""
    abandoned_at: tuple[int, ...] = ()
    """For each earlier attempt that got stuck, its number of images for each target."""
    max_restarts: int = 0

    seen: int = 0
    seconds: float = 0
    curve: list[CurvePoint] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.optimiser = self.recipe.build_optimiser(self.task.network)
        self.rates = [group["lr"] for group in self.optimiser.param_groups]
        self.losses = torch.zeros(2, device=self.hardware.device)  # Sum and count since a check.
        self.graph = StepGraph(self._update, self.hardware.device) if self.graphed else None
        if self.graphed:
            for group in self.optimiser.param_groups:
                group["capturable"] = True

    @property
    def progress(self) -> float:
        return min(1, self.seen / (self.recipe.budget * self.task.target_count))

    @property
    def restarts(self) -> int:
        return len(self.abandoned_at)

    @property
    def needs_restart(self) -> bool:
        return self.restarts < self.max_restarts and is_stuck(self.curve, self.recipe.budget)

    @property
    def has_ended(self) -> bool:
        stops_early = self.needs_restart or levelled_off(self.curve, self.recipe.patience)
        return stops_early or self.progress == 1

    def run(self, checkpoint: Path) -> Iterator[CurvePoint | None]:
        """Train to the end. After each step, yield the learning curve's new point, if any."""
        saved, checks = self.seconds, self.recipe.checks
        while not self.has_ended:
            started, checks_before = time.perf_counter(), int(self.progress * checks)
            with (
                self.hardware.seeded(seed_of(self.seed, self.seen)),
                self.hardware.nondeterministic(),
            ):
                self.step()
            point = self._check() if int(self.progress * checks) > checks_before else None
            self.seconds += time.perf_counter() - started
            if point or self.seconds - saved > SAVE_EVERY_SECONDS:
                self._save(checkpoint)
                saved = self.seconds
            yield point

    def step(self) -> None:
        lr_scale = self.recipe.lr_scale(self.progress)
        if self.graph:
            self.seen += self.graph(lr_scale, self.task.graph_key(self.seen))
        else:
            self.seen += self._update(lr_scale)

    def restore(self, checkpoint: Path) -> None:
        try:
            state = load_zip(checkpoint)
        except Exception as error:  # A damaged file can raise almost any exception.
            raise Damaged(checkpoint) from error
        self.task.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.seen, self.seconds, losses = state["progress"]
        self.losses.copy_(losses)
        self.curve = [CurvePoint(**point) for point in state["curve"]]

    def _update(self, lr_scale: float | Tensor) -> int:
        """Train on one batch, and return its number of images."""
        self.optimiser.zero_grad()
        losses = self.task.backward(self.seen, lr_scale)
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = lr_scale * rate
        self.optimiser.step()
        self.losses[0] += losses.sum()
        self.losses[1] += len(losses)
        return len(losses)

    def _wait_for_step(self) -> None:
        if self.graph:
            self.graph.stream.synchronize()

    @torch.no_grad()
    def _check(self) -> CurvePoint:
        self._wait_for_step()
        loss = (self.losses[0] / self.losses[1]).item()
        if not math.isfinite(loss):
            raise BenchmarkError(f"Training diverged by image {self.seen:,}. Lower training.lr.")
        self.losses.zero_()
        with self.hardware.seeded(self.seed):
            success = self.task.evaluate(self.seen)
        seen = self.seen // self.task.target_count
        self.curve.append(CurvePoint(seen=seen, loss=round(loss, 3), success=success))
        return self.curve[-1]

    def _save(self, checkpoint: Path) -> None:
        self._wait_for_step()
        state = {
            "network": self.task.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "progress": (self.seen, self.seconds, self.losses),
            "curve": [point.model_dump() for point in self.curve],
        }
        refuse_late_edits()
        torch.save(state, buffer := io.BytesIO())
        write_atomically(checkpoint, buffer.getvalue())


def levelled_off(curve: list[CurvePoint], patience: int) -> bool:
    """Generators stay near 0% for a long time at first, so a plateau counts only above 50%."""
    rates = [point.mean_success for point in curve]
    if not 0 < patience < len(rates):
        return False
    before, since = max(rates[:-patience]), max(rates[-patience:])
    return before > 50 and since < before + 1


def is_stuck(curve: list[CurvePoint], budget: int) -> bool:
    """Return whether half of the budget has brought no success. A low rate often rises later."""
    is_halfway = any(point.seen >= budget // 2 for point in curve)
    return is_halfway and not any(point.mean_success for point in curve)
