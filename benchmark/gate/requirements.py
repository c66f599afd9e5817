"""Absolute bounds on a run's measures, which need no baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchmark.errors import BenchmarkError, unknown
from benchmark.gate.changes import location_of
from benchmark.gate.measures import MEASURES
from benchmark.gate.pairing import Side

REQUIRABLE = {"suite": ["success"], "model": [measure.name for measure in MEASURES["model"]]}


@dataclass(frozen=True)
class Requirement:
    """One bound on one cell or victim, in percent."""

    measure: str
    location: str
    value: float
    """NaN if the run didn't measure it."""
    bound: float
    is_floor: bool
    """Whether the bound is a minimum. If not, it is a maximum."""

    @property
    def is_missed(self) -> bool:
        return self.value < self.bound if self.is_floor else self.value > self.bound

    @property
    def wanted(self) -> str:
        return f"{'at least' if self.is_floor else 'at most'} {self.bound:g}"


def check_requirements(run: Side, gate: str, bounds: Mapping[str, float]) -> Iterator[Requirement]:
    for name, bound in bounds.items():
        if name not in REQUIRABLE[gate]:
            raise unknown(f"measure to require of the {gate} gate", name, REQUIRABLE[gate])
        if not 0 <= bound <= 100 or 0 < bound < 1:
            raise BenchmarkError(
                f"--require {name}={bound:g} must be 0, or a percentage from 1 to 100."
            )
        measure = next(measure for measure in MEASURES[gate] if measure.name == name)
        lines = run.images if measure.over == "images" else run.records
        means = measure.values(lines, lines).groupby([lines[c] for c in measure.scope]).mean()
        for place in means.rename("value").reset_index().to_dict("records"):
            value = round(place.pop("value"), 6)
            yield Requirement(name, location_of(**place), value, bound, measure.worse == "lower")
