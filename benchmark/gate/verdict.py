"""The check itself: a pass, a regression, or runs that can't be compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from benchmark.analysis.run import Run
from benchmark.gate.changes import Change, Status, measure_changes
from benchmark.gate.differences import differences
from benchmark.gate.pairing import Side, pair_up
from benchmark.gate.tolerances import tolerances_of


class Outcome(IntEnum):
    """Each is its exit status."""

    PASS = 0
    REGRESSION = 1
    CANT_COMPARE = 2


@dataclass(frozen=True)
class Verdict:
    gate: str
    problems: Sequence[str] = ()
    """What keeps the runs, or a part of them, from being compared."""
    changes: Sequence[Change] = ()
    notes: Sequence[str] = ()
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def having(self, status: Status) -> list[Change]:
        return [change for change in self.changes if change.status == status]

    @property
    def outcome(self) -> Outcome:
        if self.having("regressed"):
            return Outcome.REGRESSION
        return Outcome.CANT_COMPARE if self.problems else Outcome.PASS


def judge(
    run: Run, baseline: Run, gate: str = "suite", tolerances: Mapping[str, float] | None = None
) -> Verdict:
    tolerances = tolerances_of(gate, tolerances)
    now, before = pair_up(run, baseline)
    notes = [
        f"{new} is compared with the baseline's {old}."
        for old, new in (*before.models.items(), *before.attacks.items())
        if old != new
    ]
    if problems := differences(now, before, gate):
        return Verdict(gate, problems, (), notes, tolerances)
    changes = measure_changes(now, before, gate, tolerances)
    if (pairs := run.manifest.pairs) < tolerances["pairs"]:
        notes.append(
            f"With {pairs} pairs, noise alone can fail. Use {tolerances['pairs']:g} or more."
        )
    return Verdict(gate, list(_blind_spots(now, before, changes)), changes, notes, tolerances)


def _blind_spots(run: Side, baseline: Side, changes: Sequence[Change]) -> Iterator[str]:
    """What went unmeasured and can't be excused, as a victim that never gives margins can."""
    if any(c.measure == "clean_accuracy" and c.status == "unmeasured" for c in changes):
        yield "Clean accuracy can't be judged: the images have no labels. Give them a label table."
    now, before = (set(s.records.victim[s.records.margin.notna()]) for s in (run, baseline))
    for victim in sorted(now ^ before):
        yield f"{victim} has margins only in the {'run' if victim in now else 'baseline'}."
