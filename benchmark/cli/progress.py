"""One bar for all the work, and a line that stays for each part finished."""

import time
from collections.abc import Sequence
from itertools import groupby

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from benchmark.cli.console import duration, messages, say
from benchmark.runner.ranks import perform, rank
from benchmark.runner.units.unit import Tick, Unit

LOG_EVERY_SECONDS = 60


class Meter:
    """Time left, from the units' costs and the speed so far."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.total = sum(unit.cost for unit in units if not unit.done)
        self.done = self.worked = 0.0
        self.shares: dict[Unit, float] = {}
        self.started = self.logged = time.monotonic()
        self.place, self.processes = rank()
        self.bar = Progress(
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
        # The other ranks' work shows only at the end of a stage, so take it to equal ours.
        left = max(0, self.total - max(self.done, self.worked * self.processes)) / self.processes
        return f"{duration((time.monotonic() - self.started) * left / self.worked)} left"

    def work(self, units: Sequence[Unit]) -> None:
        """Compute those of `units` that the store lacks."""
        with self.bar:
            for label, events in groupby(perform(units), lambda event: event[0].label):
                started, before = time.monotonic(), self.worked
                for unit, tick in events:
                    self._follow(unit, tick)
                if self.worked > before:
                    self._log(f"✓ {label} in {duration(time.monotonic() - started)}")

    def _follow(self, unit: Unit, tick: Tick) -> None:
        gained = (tick.share - self.shares.get(unit, 0)) * unit.cost
        self.shares[unit] = tick.share
        self.done += gained
        self.worked += 0 if tick.resumed else gained
        self.bar.update(self.task, description=unit.label, completed=self.done, left=self.time_left)
        if tick.news:
            self._log(f"  {unit.label}: {tick.news}")
        elif self.bar.disable and time.monotonic() - self.logged > LOG_EVERY_SECONDS:
            self._log(f"  {unit.label}: {self.done / self.total:.0%} of all the work")

    def _log(self, line: str) -> None:
        # A log file has no bar to show the time left.
        shown = self.bar.disable and self.done < self.total * 0.999 and self.time_left
        who = f"[rank {self.place}] " if self.processes > 1 else ""
        say(f"{who}{line} ({self.time_left})" if shown else who + line, style="dim")
        self.logged = time.monotonic()
