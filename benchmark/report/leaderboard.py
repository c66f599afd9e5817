"""A leaderboard's tables: one ranking for each surrogate and each number of gradient passes."""

from benchmark.analysis.leaderboard import Place, ranking
from benchmark.analysis.manifest import Manifest
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.summary import RowSummary, by_surrogate
from benchmark.report.plain_tables import PlainTable
from benchmark.report.text import names

HEADER = ["Rank", "Attack", "Mean", "Interval", "Passes", "Seconds"]
RANK_RULE = (
    "A rank is 1 plus the number of attacks that are ahead by more than the interval of their "
    "paired difference. The mean covers every black-box victim. "
    "Passes are measured, and seconds are for one image."
)


def leaderboard(
    results: PairResults, summary: list[RowSummary]
) -> tuple[list[PlainTable], list[str]]:
    """Return the tables, and the notes that go below them."""
    manifest, tables, notes = results.manifest, [], [RANK_RULE]
    if not manifest.protocol.passes:
        return [], []
    if not any(row.black_box for row in summary):
        return [], ["Nothing is ranked, since no black-box victim was scored."]
    for surrogate, rows in by_surrogate(summary).items():
        for passes in sorted(set(manifest.protocol.passes)):
            ranked = ranking(results, rows, passes)
            if ranked.places:
                title = f"leaderboard at {passes} gradient passes an image"
                title = names.heading(title, names.crafted_on(manifest, surrogate))
                lines = [_line(manifest, place) for place in ranked.places]
                tables.append(PlainTable(title, HEADER, lines, labels=2, rate_columns=[2]))
            if ranked.too_costly:
                attacks = names.join(names.entry(manifest, row.info) for row in ranked.too_costly)
                notes.append(f"Not ranked at {passes} passes, for taking more: {attacks}.")
            if ranked.uncounted:
                attacks = names.join(ranked.uncounted)
                notes.append(f"Not ranked, since no pass was counted: {attacks}.")
    return tables, list(dict.fromkeys(notes))


def _line(manifest: Manifest, place: Place) -> list[str]:
    return [
        str(place.rank),
        names.entry(manifest, place.row.info),
        names.number(place.mean.success.value),
        names.interval(place.mean.success),
        names.number(place.row.passes, 0),
        names.number(place.row.seconds, 2),
    ]
