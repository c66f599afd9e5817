"""The steps that `run` and `score` share, and `attack` begins with."""

from datetime import datetime
from pathlib import Path
from secrets import token_hex

from benchmark.cli.console import results, say
from benchmark.cli.progress import Meter
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import Experiment
from benchmark.report import terminal
from benchmark.report.folder import check_replaceable, publish
from benchmark.runner.execute import execute
from benchmark.runner.output.record import record
from benchmark.runner.plan import Plan
from benchmark.runner.ranks import rank


def run_folder(out: Path | None, name: str) -> Path:
    # Two runs may start in the same second.
    folder = out or Path("runs", f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{token_hex(2)}")
    check_replaceable(folder)
    return folder


def announce_gaps(plan: Plan, strict: bool) -> None:
    for reason in plan.reasons:
        if strict:
            raise BenchmarkError(reason)
        if rank()[0] == 0:
            say(f"Unavailable: {reason}", "yellow")


def measure(plan: Plan, experiment: Experiment, profile: str, folder: Path) -> None:
    execute(plan, Meter(plan.units).work)
    if rank()[0] == 0:
        results.print(terminal.render(publish(record(plan, experiment, profile), folder)))
        results.print(f"\nReport: {folder / 'report.html'}", soft_wrap=True)
