"""A run as a table: what every view shows, already in words."""

import math
from dataclasses import dataclass
from itertools import groupby

from benchmark.analysis.manifest import Manifest
from benchmark.analysis.run import Run
from benchmark.analysis.summary import Figures, RowSummary, summarise
from benchmark.report.captions import ABSENT, notes, setup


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
        setup=setup(manifest),
        columns=[*(manifest.models[victim].title for victim in victims), "Black-box mean"],
        clean_accuracy=[*(accuracy.get(victim, ABSENT) for victim in victims), ""],
        blocks=blocks,
        notes=notes(manifest, summary),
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
