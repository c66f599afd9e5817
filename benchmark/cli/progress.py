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
        self.started = time.monotonic()

    @property
    def time_left(self) -> str:
        if (worked := self.done - self.resumed) <= 0:
            return ""
        seconds = (time.monotonic() - self.started) * max(0, self.total - self.done) / worked
        return f"{duration(seconds)} left"

    def work(self, units: Sequence[Unit]) -> None:
        """Compute those of `units` that the store lacks."""
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        left = TextColumn("{task.fields[left]}", style="dim")
        shown = messages.is_terminal
        with Progress(*columns, left, console=messages, transient=True, disable=not shown) as bar:
            task = bar.add_task("", total=self.total, completed=int(self.done), left="")
            for label, part in groupby((u for u in units if not u.done), lambda unit: unit.label):
                started = logged = time.monotonic()
                bar.update(task, description=label)
                for unit in part:
                    before = self.done
                    for tick in unit.compute():
                        self.done = before + tick.share * unit.cost
                        self.resumed += tick.resumed * tick.share * unit.cost
                        bar.update(task, completed=self.done, left=self.time_left)
                        if tick.news or (
                            not shown and time.monotonic() - logged > LOG_EVERY_SECONDS
                        ):
                            self._log(
                                f"  {label}: {tick.news or f'{self.done / self.total:.0%} of all'}"
                            )
                            logged = time.monotonic()
                    self.done = before + unit.cost
                self._log(f"✓ {label} in {duration(time.monotonic() - started)}")

    def _log(self, line: str) -> None:
        # A terminal has the bar, which a log file lacks.
        left = "" if messages.is_terminal else self.time_left
        say(f"{line} ({left})" if left else line, style="dim")
