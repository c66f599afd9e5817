"""A leaderboard's tables: one ranking for each surrogate and each number of gradient passes."""

from benchmark.analysis.leaderboard import ranking, without_length
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.summary import RowSummary, by_surrogate
from benchmark.report.plain_tables import PlainTable
from benchmark.report.text import names

RANK_RULE = (
    "A rank is 1 plus the number of attacks that are ahead by more than the interval of their "
    "paired difference, so attacks that can't be told apart share it. Passes are counted at the "
    "surrogate."
)


def leaderboard(
    results: PairResults, summary: list[RowSummary]
) -> tuple[list[PlainTable], list[str]]:
    """Return the tables, and the notes that go below them."""
    manifest, tables, notes = results.manifest, [], [RANK_RULE]
    if not manifest.protocol.passes:
        return [], []
    header = ["Rank", "Attack", "Black-box mean", "Interval", "Passes", "Seconds"]
    for surrogate, rows in by_surrogate(summary).items():
        for passes in sorted(set(manifest.protocol.passes)):
            places = ranking(results, rows, passes)
            lines = [
                [
                    str(place.rank),
                    names.label(manifest, place.row.info),
                    names.number(place.mean.success.value),
                    names.interval(place.mean.success),
                    names.number(place.row.passes, 0),
                    names.number(place.row.seconds, 2),
                ]
                for place in places
            ]
            title = f"leaderboard at {passes} gradient passes an image"
            title = names.heading(title, names.crafted_on(manifest, surrogate))
            tables += [PlainTable(title, header, lines, labels=2)] if lines else []
            ranked = {without_length(place.row.info.attack) for place in places}
            attacks = (without_length(row.info.attack) for row in rows if row.mean and row.passes)
            if unranked := [attack for attack in attacks if attack not in ranked]:
                notes.append(
                    f"Not ranked at {passes} passes, for taking more: {names.join(unranked)}."
                )
    if not any(row.mean for row in summary):
        notes = ["Nothing is ranked, since no victim is black-box."]
    return tables, list(dict.fromkeys(notes))
