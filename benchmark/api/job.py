"""One run, from its options to its folder. The commands and the Python functions all use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import NoReturn, Self

from benchmark.analysis.run import Run
from benchmark.api.progress import ProgressBar
from benchmark.console import say
from benchmark.data.sets import pending_download
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import Experiment, Layer
from benchmark.experiments.loading import load_protocol
from benchmark.experiments.protocol import Protocol
from benchmark.report.folder import check_replaceable
from benchmark.runner.context import RunContext
from benchmark.runner.execute import execute
from benchmark.runner.output.record import record
from benchmark.runner.plan import Plan, make_plan, refuse_unused_generators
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

    def plan(self, strict: bool = False, dry_run: bool = False, asks_to_pay: bool = False) -> Plan:
        """If `strict`, an unavailable cell is an error."""
        plan = make_plan(self.protocol, self.context, dry_run, asks_to_pay)
        if strict and plan.reasons:
            refuse(plan, plan.reasons[0])
        return plan

    def run(self, plan: Plan, command: str | None = None) -> Run | None:
        """Do the work, and return its records. Under torchrun, only rank 0 gets them."""
        execute(plan, ProgressBar(plan.units).work)
        return record(plan, self.experiment, self.profile, command) if rank()[0] == 0 else None


def refuse(plan: Plan, reason: str) -> NoReturn:
    """Raise an error. A generator file that fits no row is the likelier cause, so comes first."""
    refuse_unused_generators([plan])
    raise BenchmarkError(reason)


def check_plans(plans: Sequence[Plan], counts_success: bool = True) -> None:
    """Refuse what a command's plans can't do, and say which of their cells are unavailable."""
    refuse_unused_generators(plans)
    protocol, pairs = plans[0].protocol, plans[0].selection.pairs
    unlabelled = [pair.photo.name for pair in pairs if pair.photo.label is None]
    needs_labels = counts_success and protocol.goal == "untargeted"
    # A dry run doesn't download a set, and so doesn't know its labels.
    if needs_labels and unlabelled and not pending_download(protocol.data):
        raise BenchmarkError(
            f"{unlabelled[0]} has no label, so its untargeted success can't be counted. Give the "
            "images a labels.csv, or a folder for each class."
        )
    if rank()[0] == 0:
        for reason in dict.fromkeys(reason for plan in plans for reason in plan.reasons):
            say(f"Unavailable: {reason}", "yellow")


def run_folder(out: Path | None, name: str, is_series: bool = False) -> Path:
    """Return `out` or a new folder in `runs`, after checking that a run may be written there."""
    # The random suffix is for two runs that start in the same second.
    folder = out or Path("runs", f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{token_hex(2)}")
    check_replaceable(folder, is_series)
    return folder
