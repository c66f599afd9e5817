"""What a report's runs found, in at most five sentences."""

from collections.abc import Iterator, Sequence

from benchmark.analysis.convergence import MAX_GAIN, last_gain
from benchmark.analysis.leaderboard import Place, rank, ranking
from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.summary import COSTED_IMAGES, RowSummary, by_surrogate, paper
from benchmark.analysis.verdicts import Verdict, is_texture
from benchmark.report.section import Section
from benchmark.report.text import captions, names
from benchmark.report.text.claims import PAPER_WIDTH, Scorecard, smallest_width
from benchmark.report.text.names import count, join

OUTCOMES = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.FAILS: ("doesn't hold", "don't hold"),
    Verdict.TOO_CLOSE: ("is too close to call", "are too close to call"),
    Verdict.NOT_SETTLED: ("isn't settled", "aren't settled"),
    Verdict.NOT_MEASURED: ("wasn't measured", "weren't measured"),
}
MAX_NAMED = 3


def findings(
    sections: Sequence[Section], scorecard: Scorecard | None, studies: Sequence[Section] = ()
) -> list[str]:
    """`sections` are those of the page, with the main table first. `studies` are on other pages."""
    leaderboards = [section for section in sections if section.manifest.protocol.passes]
    tables = [section for section in sections if section not in leaderboards]
    frontiers = [s for s in (*sections, *studies) if "frontier" in s.manifest.layout.figures]
    costs = [*map(_equal_passes, leaderboards), *map(_equal_compute, frontiers)]
    return [
        *([_reproduction(scorecard)] if scorecard else []),
        *(sentence for section in tables[:1] for sentence in _main_table(section)),
        *next(iter(costs), ()),
        *captions.missing_weights(section.manifest for section in sections),
    ]


def _reproduction(scorecard: Scorecard) -> str:
    tally = {verdict: n for verdict, n in scorecard.tally.items() if n}
    if tally.keys() == {Verdict.HOLDS}:
        start = "The LFAA paper reproduces"
    elif Verdict.HOLDS in tally:
        start = "The LFAA paper reproduces in part"
    elif Verdict.FAILS in tally:
        start = "The LFAA paper doesn't reproduce here"
    else:
        start = "These runs neither confirm nor refute the LFAA paper"
    outcomes = (f"{n} {OUTCOMES[verdict][0 if n == 1 else 1]}" for verdict, n in tally.items())
    sentence = f"{start}: of its {sum(tally.values())} claims, {join(outcomes)}"
    about_lfaa = {found.verdict for found in scorecard.judgements if found.claim.ahead == ("lfaa",)}
    if Verdict.HOLDS in tally and about_lfaa and Verdict.HOLDS not in about_lfaa:
        return f"{sentence}; no claim that LFAA beats another attack is confirmed."
    return f"{sentence}."


def _main_table(section: Section) -> Iterator[str]:
    manifest = section.manifest
    groups = by_surrogate([row for row in section.table.summary if row.mean])
    rows = sorted(next(iter(groups.values()), []), key=_success, reverse=True)
    for row in rows:
        quoted = paper(manifest, row.info, row.mean.victims) if row.mean else None
        if row.info.attack == "lfaa" and quoted is not None and not manifest.quotes_another_paper:
            ours = f"{_our_lfaa(manifest, row.info)} {_reaches(manifest, row)}"
            if changed := manifest.protocol.non_default_settings():
                yield f"{ours}, with {join(changed)}, which the paper didn't use."
            else:
                yield f"{ours}, where the paper prints {quoted:.1f}%."
            rows = rows if row is not rows[0] else []
            break
    if len(rows) > 1:
        places = rank(section.results, [(row, row.mean) for row in rows if row.mean])
        place = _place(section) + _origin(manifest, rows[0])
        if len(rows[0].means) > 1:
            place += f", by the mean over {_victims(manifest, rows[0])},"
        yield f"The strongest attack in {place} is {_winner(manifest, places)}."


def _our_lfaa(manifest: Manifest, row: RowInfo) -> str:
    """Name LFAA's row, with the reasons why it may be weaker than the paper's."""
    width = smallest_width([row])
    if width < PAPER_WIDTH and not is_texture(manifest, row):
        unfinished = " that were still improving" if (last_gain(row) or 0) >= MAX_GAIN else ""
        return f"With narrow generators (width {width} of {PAPER_WIDTH}){unfinished}, LFAA"
    changes = names.first_change(row)
    return f"LFAA ({changes})" if changes else names.label(manifest, row)


def _reaches(manifest: Manifest, row: RowSummary) -> str:
    victims = count(len(row.mean.victims) if row.mean else 0, "unseen model")
    surrogate, metric = names.surrogate(manifest, row.info.surrogate), manifest.success_metric
    return f"reaches {_success(row):.1f}% {names.METRICS[metric]} from {surrogate} on {victims}"


def _place(section: Section) -> str:
    return section.name if section.name.startswith("Table ") else "the table"


def _origin(manifest: Manifest, row: RowSummary) -> str:
    """Name the row's surrogate, if the run has several."""
    is_only = len({other.surrogate for other in manifest.rows}) == 1
    return "" if is_only else f" from {names.surrogate(manifest, row.info.surrogate)}"


def _victims(manifest: Manifest, row: RowSummary) -> str:
    return join(names.model(manifest, victim) for victim in (row.mean.victims if row.mean else ()))


def _success(row: RowSummary) -> float:
    return row.mean.success.value if row.mean else 0


def _equal_passes(section: Section) -> Iterator[str]:
    manifest, passes = section.manifest, max(section.manifest.protocol.passes)
    rows = next(iter(by_surrogate(section.table.summary).values()))
    if not (places := ranking(section.results, rows, passes).places):
        return
    images, victims = len(manifest.images), len(places[0].mean.victims)
    yield (
        f"At an equal cost of {passes} gradient passes an image, the strongest of "
        f"{count(len(places), 'attack')}{_origin(manifest, rows[0])} is "
        f"{_winner(manifest, places)} (on {count(images, 'image')} and {count(victims, 'model')})."
    )


def _equal_compute(section: Section) -> Iterator[str]:
    """Name the last few rows that no cheaper row matches, each with its cost."""
    groups = by_surrogate([row for row in section.table.summary if row.mean and row.tflop])
    leaders: list[RowSummary] = []
    for row in sorted(next(iter(groups.values()), []), key=lambda row: row.tflop or 0):
        if not leaders or _success(row) > _success(leaders[-1]):
            leaders.append(row)
    if len(leaders) > 1:
        each = (
            f"{_success(row):.1f}% for {row.tflop:,.0f} TFLOP, by "
            + names.label(section.manifest, row.info)
            for row in leaders[-MAX_NAMED:]
        )
        cost = f"the cost of training and of attacking {COSTED_IMAGES:,} images"
        origin = _origin(section.manifest, leaders[0])
        yield f"Counting {cost}, the best results{origin} are {'; '.join(each)}."


def _winner(manifest: Manifest, places: Sequence[Place]) -> str:
    """Name the best row with its mean, and those that it isn't clearly ahead of."""
    best, *tied = (names.entry(manifest, place.row.info) for place in places if place.rank == 1)
    others = join(tied) if 0 < len(tied) <= MAX_NAMED else f"{len(tied)} others"
    text = f"{best}, at {places[0].mean.success.value:.1f}%"
    return f"{text}, tied with {others}" if tied else text
