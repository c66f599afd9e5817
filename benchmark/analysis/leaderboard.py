"""Ranking attacks by their black-box mean, among those within a number of gradient passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.rates import difference
from benchmark.analysis.summary import Figures, RowSummary
from benchmark.experiments.parsing import split_name


@dataclass(frozen=True)
class Place:
    rank: int
    """1 plus the number of rows whose paired lead over this one has an interval above zero."""
    row: RowSummary
    mean: Figures


def ranking(results: PairResults, rows: Sequence[RowSummary], passes: int) -> list[Place]:
    """`rows` have one surrogate. Each attack enters with its longest row within `passes`."""
    entries = {
        without_length(row.info.attack): (row, row.mean)
        for row in sorted(rows, key=lambda row: row.passes or 0)
        if row.mean and row.passes is not None and row.passes <= passes
    }
    ordered = sorted(entries.values(), key=lambda entry: -entry[1].success.value)
    hits = [results.hits(row.info, mean.victims) for row, mean in ordered]
    confidence = results.manifest.layout.confidence
    places = []
    for own, (row, mean) in zip(hits, ordered, strict=True):
        leads = (difference(other, own, results.images, confidence) for other in hits)
        places.append(Place(1 + len([lead for lead in leads if lead.low > 0]), row, mean))
    return places


def without_length(name: str) -> str:
    """`dim@kernel=5,steps=2,step=0.5` becomes `dim@kernel=5`."""
    base, settings = split_name(name)
    others = [setting for setting in settings if not setting.startswith(("steps=", "step="))]
    return f"{base}@{','.join(others)}" if others else base
