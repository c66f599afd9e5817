"""A run as a table: what every view shows, already in words."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from benchmark.analysis.manifest import Manifest
from benchmark.analysis.run import Run
from benchmark.analysis.summary import Figures, RowSummary, summarise

ABSENT = "n/a"
ASSIGNMENTS = {
    "rotate": "Targets, in rotation",
    "all": "Targets, each on every image",
    "random": "Targets, one at random for each image",
    "own": "Targets, each image's own",
}
MOST_TARGETS_NAMED = 8


@dataclass(frozen=True)
class Cell:
    rate: str = ABSENT
    interval: str = ""
    paper: str = ""
    value: float | None = None


@dataclass(frozen=True)
class Row:
    title: str
    variant: str
    cells: list[Cell]


@dataclass(frozen=True)
class Block:
    title: str
    rows: list[Row]


@dataclass(frozen=True)
class Table:
    title: str
    setup: list[str]
    columns: list[str]
    clean_accuracy: list[str]
    blocks: list[Block]
    notes: list[str]
    manifest: Manifest
    summary: list[RowSummary]


def tabulate(run: Run) -> Table:
    manifest, summary = run.manifest, summarise(run)
    victims = manifest.protocol.victims
    accuracy = {
        cell.victims[0]: f"{cell.clean_acc:.1f}"
        for row in summary
        for cell in row.cells
        if cell.clean_acc is not None
    }
    blocks = [
        Block(f"Crafted on {manifest.models[surrogate].title}", [_row(row) for row in rows])
        for surrogate, rows in groupby(summary, lambda row: row.info.surrogate)
    ]
    return Table(
        title=manifest.title,
        setup=_setup(manifest),
        columns=[*(manifest.models[victim].title for victim in victims), "Black-box mean"],
        clean_accuracy=[*(accuracy.get(victim, ABSENT) for victim in victims), ""],
        blocks=blocks,
        notes=[
            *_legend(manifest),
            *_means(manifest, summary),
            *_variants(manifest),
            *_unlearned(manifest),
            *_gaps(manifest),
        ],
        manifest=manifest,
        summary=summary,
    )


def _row(row: RowSummary) -> Row:
    departures = row.info.departures
    variant = ", ".join(departures) if len(departures) < 2 else f"{departures[0]}, …"
    return Row(row.info.title, variant, [*map(_cell, row.cells), _cell(row.mean)])


def _cell(figures: Figures | None) -> Cell:
    if figures is None:
        return Cell()
    paper = "" if figures.paper is None else f"{figures.paper:.1f}"
    if figures.tasr is None:
        return Cell(paper=paper)
    value, low, high = figures.tasr
    # Rounded outwards, so that the interval always holds the rate.
    interval = f"{math.floor(round(low, 6))}–{math.ceil(round(high, 6))}"
    return Cell(f"{value:.1f}{'*' * figures.white_box}", interval, paper, value)


def _setup(manifest: Manifest) -> list[str]:
    protocol, names = manifest.protocol, manifest.target_names
    start = f" from row {protocol.rows.start + 1}" if protocol.rows.start else ""
    left_out = f" ({manifest.left_out} left out, as they already show their target)"
    named = (f"{index} {name}".strip() for index, name in names.items())
    targets = ", ".join(named) if len(names) <= MOST_TARGETS_NAMED else f"{len(names)} classes"
    return [
        f"n = {manifest.pairs} pairs of image and target{left_out * bool(manifest.left_out)}, on "
        f"{len(manifest.images)} of the {manifest.set_size} images in {protocol.data}{start}.",
        f"{ASSIGNMENTS[protocol.assignment]}: {targets}.",
        f"ε = {protocol.eps} at {protocol.size} px; {manifest.profile} profile; "
        f"seed {protocol.seed}.",
    ]


def _legend(manifest: Manifest) -> list[str]:
    notes = ["Cells give targeted success in %, and its 95% interval. * marks white-box cells."]
    if manifest.quoted:
        notes.append(f"Figures marked 'paper' are quoted, not measured: {manifest.quoted.source}.")
    return notes


def _means(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    covered = {row.info.surrogate: row.mean.victims for row in summary if row.mean}
    theirs = ", and so does the paper's" if manifest.quoted else ""
    return [
        f"The black-box mean from {manifest.models[surrogate].title} covers "
        f"{_join(manifest.models[victim].title for victim in victims)}{theirs}."
        for surrogate, victims in covered.items()
    ]


def _variants(manifest: Manifest) -> list[str]:
    """Attacks that depart from their papers in the same ways share a note."""
    attacks: dict[str, list[str]] = defaultdict(list)
    for row in manifest.rows:
        for departure in row.departures:
            attacks[departure].append(row.title)
    shared: dict[str, list[str]] = defaultdict(list)
    for departure, titles in attacks.items():
        shared[_join(titles)].append(departure)
    return [f"Unlike the paper's {who}, ours: {', '.join(what)}." for who, what in shared.items()]


def _unlearned(manifest: Manifest) -> list[str]:
    return [
        f"{row.title} on {manifest.models[row.surrogate].title} hardly learned class {target}."
        for row in manifest.rows
        for generator in row.generators
        for target in generator["unlearned"]
    ]


def _gaps(manifest: Manifest) -> list[str]:
    reasons = [*(m.reason for m in manifest.models.values()), *(r.reason for r in manifest.rows)]
    return [f"{ABSENT}: {reason}" for reason in dict.fromkeys(reasons) if reason]


def _join(names: Iterable[str]) -> str:
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} and {last}" if most else last
