"""How far each measure changed between two runs, and how far it may change."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from benchmark.analysis.rates import standard_error
from benchmark.analysis.run import CELL, Run
from benchmark.gate.measures import MEASURES, OPTIONAL, Measure
from benchmark.gate.pairing import PAIR, Side, align_runs
from benchmark.gate.tolerances import tolerances_of

Status = Literal["regressed", "improved", "steady", "unmeasured"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One measure of one cell, row or victim. If no pair has a value, its figures are NaN."""

    measure: str
    unit: str
    surrogate: str = ""
    attack: str = ""
    victim: str = ""
    status: Status
    baseline: float
    run: float
    change: float
    error: float
    """The standard error of the change, clustered by image."""
    limit: float
    pairs: int

    @property
    def location(self) -> str:
        return location_of(self.surrogate, self.attack, self.victim)


def location_of(surrogate: str = "", attack: str = "", victim: str = "") -> str:
    row = attack and f"{attack} on {surrogate}"
    return " → ".join(filter(None, [row, victim]))


def compare(
    run: Run, baseline: Run, gate: str = "suite", tolerances: Mapping[str, float] | None = None
) -> list[Change]:
    """Compare the cells and pairs that both runs have, even if their protocols differ."""
    return measure_changes(*align_runs(run, baseline), gate, tolerances_of(gate, tolerances))


def measure_changes(
    run: Side, baseline: Side, gate: str, tolerances: Mapping[str, float]
) -> list[Change]:
    records = _shared(run.records, baseline.records, CELL + PAIR)
    images = _shared(run.images, baseline.images, ["victim", "content", "label", "occurrence"])
    retrained = {row for row, _ in _generator_files(run) ^ _generator_files(baseline)}
    changes = []
    for measure in MEASURES[gate]:
        now, before = images if measure.over == "images" else records
        if measure.over == "pairs":
            firsts = ~now.duplicated(measure.scope + PAIR)
            now, before = now[firsts], before[firsts]
        for figures in _figures(measure, now, before):
            if measure.name in OPTIONAL and not figures["pairs"]:
                continue
            tolerance = tolerances[measure.name]
            if (figures.get("surrogate"), figures.get("attack")) in retrained:
                tolerance = tolerances.get(f"retrained_{measure.name}", tolerance)
            limit = tolerance + _allowance(figures["error"], figures.pop("deviation"), tolerances)
            status = _status(measure, figures["change"], limit)
            changes.append(
                Change(
                    measure=measure.name, unit=measure.unit, status=status, limit=limit, **figures
                )
            )
    return changes


def _shared(
    run: pd.DataFrame, baseline: pd.DataFrame, keys: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the lines that both tables have, in the same order."""
    now, before = (lines[keys].reset_index(drop=True) for lines in (run, baseline))
    both = now.reset_index(names="now").merge(before.reset_index(names="before"))
    return (
        run.iloc[both.now].reset_index(drop=True),
        baseline.iloc[both.before].reset_index(drop=True),
    )


def _generator_files(side: Side) -> set[tuple[tuple[str, str], str]]:
    return {(row, card["sha256"]) for row, cards in side.generators.items() for card in cards}


def _figures(measure: Measure, now: pd.DataFrame, before: pd.DataFrame) -> list[dict[str, Any]]:
    run, baseline = measure.values(now, before), measure.values(before, before)
    values = pd.DataFrame({"baseline": baseline, "run": run, "change": run - baseline}, dtype=float)
    values = values.where(values.change.abs() < math.inf, axis=0)
    scope = [now[column] for column in measure.scope]
    groups = values.groupby(scope, sort=False)
    pairs = groups.change.count()
    if measure.name == "kept_success":
        # Noise gains as many successes as it loses, so the gains show its size. A real loss then
        # doesn't widen its own limit. One gain is added, as a few records may show none by chance.
        gains = (values.change > 0).groupby(scope, sort=False).sum()
        error = groups.baseline.max() * (2 * (gains + 1)) ** 0.5 / pairs
        deviation = error * pairs**0.5
    else:
        deviation = groups.change.std().fillna(0)
        known = (changes.dropna() for _, changes in groups.change)
        error = [
            standard_error(changes.to_numpy(), now.content[changes.index]) for changes in known
        ]
    figures = groups.mean().assign(error=error, deviation=deviation, pairs=pairs)
    return list(figures.reset_index().to_dict("records"))


def _allowance(error: float, deviation: float, tolerances: Mapping[str, float]) -> float:
    """Return the allowance for noise. It is capped, or a few images would pass any change."""
    return tolerances["z"] * min(error, deviation / math.sqrt(max(tolerances["pairs"], 1)))


def _status(measure: Measure, change: float, limit: float) -> Status:
    if math.isnan(change):
        return "unmeasured"
    if abs(change) <= limit:
        return "steady"
    direction = "higher" if change > 0 else "lower"
    return "regressed" if measure.worse in (direction, "either") else "improved"
