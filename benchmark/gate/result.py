"""The check itself: a pass, a regression, or runs that can't be compared."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from benchmark.analysis import masking
from benchmark.analysis.robustness import failed_checks
from benchmark.analysis.run import Run
from benchmark.gate.changes import Change, Status, measure_changes
from benchmark.gate.differences import differences, gaps
from benchmark.gate.pairing import Side, align_runs
from benchmark.gate.requirements import Requirement, check_requirements
from benchmark.gate.tolerances import tolerances_of

UNMEASURED = "Accuracy needs labels, and robust accuracy needs `--experiment robustness` too."


class ExitStatus(IntEnum):
    """The exit statuses of `benchmark check`."""

    PASS = 0
    REGRESSION = 1
    CANT_COMPARE = 2


@dataclass(frozen=True)
class CheckResult:
    gate: str
    problems: Sequence[str] = ()
    """Why the runs, or a part of them, can't be compared."""
    changes: Sequence[Change] = ()
    notes: Sequence[str] = ()
    tolerances: Mapping[str, float] = field(default_factory=dict)
    requirements: Sequence[Requirement] = ()

    def having(self, status: Status) -> list[Change]:
        return [change for change in self.changes if change.status == status]

    @property
    def missed(self) -> list[Requirement]:
        return [requirement for requirement in self.requirements if requirement.is_missed]

    @property
    def outcome(self) -> ExitStatus:
        if self.having("regressed") or self.missed:
            return ExitStatus.REGRESSION
        return ExitStatus.CANT_COMPARE if self.problems else ExitStatus.PASS


def check_run(
    run: Run,
    baseline: Run | None,
    gate: str = "suite",
    tolerances: Mapping[str, float] | None = None,
    bounds: Mapping[str, float] | None = None,
) -> CheckResult:
    """Compare `run` with `baseline` if there is one, and check it against `bounds`."""
    tolerances = tolerances_of(gate, tolerances)
    now, before = align_runs(run, baseline or run)
    requirements = list(check_requirements(now, gate, bounds or {}))
    notes = [
        f"{new} is compared with the baseline's {old}."
        for old, new in (*before.models.items(), *before.attacks.items())
        if old != new
    ]
    problems = []
    if gate == "model":
        problems += [*_masking(run, "the run"), *_masking(baseline, "the baseline")]
    problems += differences(now, before, gate) if baseline else gaps(now, "the run")
    if problems:
        return CheckResult(gate, problems, (), notes, tolerances)
    problems += (
        f"{found.measure} wasn't measured on {found.location}. {UNMEASURED}"
        for found in requirements
        if math.isnan(found.value)
    )
    if baseline is None:
        return CheckResult(gate, problems, (), notes, tolerances, requirements)

    changes = measure_changes(now, before, gate, tolerances)
    if (pairs := run.manifest.pairs) < tolerances["pairs"]:
        notes.append(
            f"With {pairs} pairs, noise alone can fail. Use {tolerances['pairs']:g} or more."
        )
    if gate == "model" and run.manifest.direct and not baseline.manifest.direct:
        notes.append("The baseline has no robust accuracy. Record it again to compare that too.")
    problems += _unmeasured(now, before, changes)
    return CheckResult(gate, problems, changes, notes, tolerances, requirements)


def _masking(run: Run | None, where: str) -> list[str]:
    return [
        f"In {where}, {masking.describe(victim, check)} Its figures under attack can't be trusted."
        for victim, checks in (failed_checks(run) if run else {}).items()
        for check in checks
    ]


def _unmeasured(run: Side, baseline: Side, changes: Sequence[Change]) -> Iterator[str]:
    """Report the measures that have no value, except those that a victim can never give."""
    if any(c.measure == "clean_accuracy" and c.status == "unmeasured" for c in changes):
        yield "Clean accuracy can't be judged: the images have no labels. Give them a label table."
    now, before = (set(s.records.victim[s.records.margin.notna()]) for s in (run, baseline))
    for victim in sorted(now ^ before):
        yield f"{victim} has margins only in the {'run' if victim in now else 'baseline'}."
