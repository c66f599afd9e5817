"""One bar for all the work, and a line that stays for each part finished."""

import time
from collections.abc import Sequence
from itertools import groupby

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from benchmark.cli.console import duration, messages, say
from benchmark.runner.unit import Unit

LOG_EVERY_SECONDS = 60


class Meter:
    """Time left, from the units' costs and the speed so far."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.total = sum(unit.cost for unit in units if not unit.done)
        self.done = self.resumed = 0.0
        self.started = self.logged = time.monotonic()
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}", style="dim"),
            console=messages,
            transient=True,
            disable=not messages.is_terminal,
        )
        self.task = self.bar.add_task("", total=self.total, left="")

    @property
    def time_left(self) -> str:
        if (worked := self.done - self.resumed) <= 0:
            return ""
        seconds = (time.monotonic() - self.started) * max(0, self.total - self.done) / worked
        return f"{duration(seconds)} left"

    def work(self, units: Sequence[Unit]) -> None:
        """Compute those of `units` that the store lacks."""
        with self.bar:
            for label, part in groupby((u for u in units if not u.done), lambda unit: unit.label):
                started = time.monotonic()
                for unit in part:
                    self._follow(unit)
                self._log(f"✓ {label} in {duration(time.monotonic() - started)}")

    def _follow(self, unit: Unit) -> None:
        before = self.done
        self.bar.update(self.task, description=unit.label)
        for tick in unit.compute():
            self.done = before + tick.share * unit.cost
            self.resumed += tick.resumed * tick.share * unit.cost
            self.bar.update(self.task, completed=self.done, left=self.time_left)
            if tick.news:
                self._log(f"  {unit.label}: {tick.news}")
            elif self.bar.disable and time.monotonic() - self.logged > LOG_EVERY_SECONDS:
                self._log(f"  {unit.label}: {self.done / self.total:.0%} of all the work")
        self.done = before + unit.cost

    def _log(self, line: str) -> None:
        # A log file has no bar to show the time left.
        shown = self.bar.disable and self.done < self.total * 0.999
        say(f"{line} ({self.time_left})" if shown and self.time_left else line, style="dim")
        self.logged = time.monotonic()
