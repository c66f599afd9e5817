"""One progress bar for all the work, and a printed line for each finished part."""

import time
from collections import Counter
from collections.abc import Sequence

import rich.progress
from rich.progress import BarColumn, TaskProgressColumn, TextColumn

from benchmark.console import duration, messages, say
from benchmark.runner.ranks import perform, rank
from benchmark.runner.units.unit import Progress, Unit

LOG_EVERY_SECONDS = 60


class ProgressBar:
    """It estimates the time left from the units' costs and the speed so far."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.total = sum(unit.cost for unit in units if not unit.done)
        self.done = self.worked = 0.0
        self.fractions: dict[Unit, float] = {}
        self.started = self.logged = time.monotonic()
        self.rank, self.processes = rank()
        self.bar = rich.progress.Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}", style="dim"),
            console=messages,
            transient=True,
            disable=not (messages.is_terminal or messages.is_jupyter) or self.processes > 1,
        )
        self.task = self.bar.add_task("", total=self.total, left="")

    @property
    def time_left(self) -> str:
        if self.worked <= 0:
            return ""
        # Other ranks' work shows only at the end of a stage, so assume that it equals this rank's.
        left = max(0, self.total - max(self.done, self.worked * self.processes)) / self.processes
        return f"{duration((time.monotonic() - self.started) * left / self.worked)} left"

    def work(self, units: Sequence[Unit]) -> None:
        """Compute those of `units` that the store lacks."""
        unfinished = Counter(unit.label for unit in units if not unit.done)
        started: dict[str, float] = {}
        with self.bar:
            for unit, progress in perform(units):
                self._update(unit, progress)
                if not progress.resumed:
                    started.setdefault(unit.label, time.monotonic())
                if progress.finished:
                    unfinished[unit.label] -= 1
                if unfinished[unit.label] == 0 and unit.label in started:
                    seconds = time.monotonic() - started.pop(unit.label)
                    self._log(f"✓ {unit.label} in {duration(seconds)}")

    def _update(self, unit: Unit, progress: Progress) -> None:
        gained = (progress.fraction - self.fractions.get(unit, 0)) * unit.cost
        self.fractions[unit] = progress.fraction
        self.done += gained
        self.worked += 0 if progress.resumed else gained
        self.bar.update(self.task, description=unit.label, completed=self.done, left=self.time_left)
        if progress.message:
            self._log(f"  {unit.label}: {progress.message}")
        elif self.bar.disable and time.monotonic() - self.logged > LOG_EVERY_SECONDS:
            self._log(f"  {unit.label}: {self.done / self.total:.0%} of all the work")

    def _log(self, line: str) -> None:
        # A log file has no bar to show the time left.
        shown = self.bar.disable and self.done < self.total * 0.999 and self.time_left
        who = f"[rank {self.rank}] " if self.processes > 1 else ""
        say(f"{who}{line} ({self.time_left})" if shown else who + line, style="dim")
        self.logged = time.monotonic()
