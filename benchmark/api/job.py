"""One run, from its options to its folder. The commands and the Python functions all use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Self

from benchmark.api.progress import ProgressBar
from benchmark.console import say
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import Experiment, Layer
from benchmark.experiments.loading import load_protocol
from benchmark.experiments.protocol import Protocol
from benchmark.report.document import Report
from benchmark.report.folder import check_replaceable, publish
from benchmark.runner.context import RunContext
from benchmark.runner.execute import execute
from benchmark.runner.output.record import record
from benchmark.runner.plan import Plan, make_plan
from benchmark.runner.ranks import rank


@dataclass(frozen=True)
class Job:
    experiment: Experiment
    profile: str
    protocol: Protocol
    context: RunContext

    @classmethod
    def create(
        cls,
        context: RunContext,
        experiment: Experiment,
        profile: str,
        options: Layer,
        overrides: Sequence[str] | None = None,
    ) -> Self:
        """An option that is None is left to the profile and the experiment."""
        given = {name: value for name, value in options.items() if value is not None}
        protocol = load_protocol(
            experiment, profile, given, overrides or (), context.count_classes, context.attacks
        )
        return cls(experiment, profile, protocol, context)

    def plan(
        self,
        strict: bool = False,
        dry_run: bool = False,
        asks_to_pay: bool = False,
        needs_rows: bool = False,
    ) -> Plan:
        """Plan the work, and say which cells are unavailable.

        If `strict`, any such cell is an error. With `needs_rows`, a whole such row is.
        """
        plan = make_plan(self.protocol, self.context, dry_run, asks_to_pay)
        for reason in plan.reasons:
            if strict or (needs_rows and reason in {row.reason for row in plan.rows}):
                raise BenchmarkError(reason)
            if rank()[0] == 0:
                say(f"Unavailable: {reason}", "yellow")
        return plan

    def run(self, plan: Plan, folder: Path, command: str | None = None) -> Report | None:
        """Do the work, write the folder and return the report. Under torchrun, rank 0 writes."""
        unlabelled = [pair.photo.name for pair in plan.selection.pairs if pair.photo.label is None]
        if unlabelled and self.protocol.goal == "untargeted":
            raise BenchmarkError(
                f"{unlabelled[0]} has no label, so its untargeted success can't be counted. Give "
                "the images a labels.csv, or a folder for each class."
            )
        execute(plan, ProgressBar(plan.units).work)
        if rank()[0] != 0:
            return None
        return publish(record(plan, self.experiment, self.profile, command), folder)


def run_folder(out: Path | None, name: str, is_series: bool = False) -> Path:
    """Return `out` or a new folder in `runs`, after checking that a run may be written there."""
    # The random suffix is for two runs that start in the same second.
    folder = out or Path("runs", f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{token_hex(2)}")
    check_replaceable(folder, is_series)
    return folder
