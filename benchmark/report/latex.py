"""A report's tables as booktabs LaTeX, to fit a page of one column or of two."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import PurePath

from benchmark.analysis.summary import shown_metrics
from benchmark.report import series
from benchmark.report.document import Report
from benchmark.report.latex_text import escape
from benchmark.report.plain_tables import PlainTable
from benchmark.report.table import Block, Grid, Table, TableCell
from benchmark.report.text import captions, names

START = r"""% Compile this file as it is, or \input it after \usepackage{booktabs,graphicx}.
\ifdefined\section\def\benchmarkend{}\else
\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[margin=2cm]{geometry}
\begin{document}\def\benchmarkend{\end{document}}
\fi
"""
MAX_ROWS = 20
"""The most attacks in one float. A longer table is continued in another, to fit on a page."""
COLUMN_LETTERS = 60
"""About this many letters fit in one of two columns. A wider table spans both."""
HIGHLIGHTS = r"\textbf", r"\underline"
FOLDERS = re.compile(r"""([^\s,(=+:']*[/\\])(?=[^\s/\\]+\.(?:py|onnx|safetensors|toml)\b)""")
FOLDER_MARK = r"\folder "
"""It stands on both sides of a file's folders, until `render` drops or keeps them."""


@dataclass(frozen=True)
class Tabular:
    subtitle: str
    lines: list[str]
    letters: int
    """Its rough width."""


def render(report: Report) -> str:
    floats: list[str] = []
    for number, comparison in enumerate(report.comparisons, 1):
        tabulars = [_plain_table(plain) for plain in comparison.tables]
        floats += _floats(f"series-{number}", series.TITLE, "", tabulars, comparison.notes)
    for key, section in report.sections.items():
        table = section.table
        grids = (part for grid in table.grids for part in _grid_parts(grid, table.quoted_as))
        tabulars = [*map(_plain_table, table.rankings), *grids]
        tabulars += map(_plain_table, table.plain_tables)
        floats += _floats(key, section.title, _setup(table), tabulars, _notes(table))
    parts = "\n".join([START, *floats, "\\benchmarkend\n"]).split(FOLDER_MARK)
    return "".join(parts if _needs_folders(report) else parts[::2])


def _needs_folders(report: Report) -> bool:
    """Return whether two models or attacks of a run have the same name without their folders."""
    manifests = (section.manifest for section in report.sections.values())
    named = ({*m.models, *(row.attack for row in m.rows)} for m in manifests)
    return any(len({FOLDERS.sub("", name) for name in each}) < len(each) for each in named)


def _setup(table: Table) -> str:
    manifest = table.manifest
    metrics = names.join(names.METRICS[m] for m in shown_metrics(manifest, table.summary))
    images = (
        f"{names.count(len(manifest.images), 'image')} of {PurePath(manifest.protocol.data).name}"
    )
    has_stars = any(cell.white_box for row in table.summary for cell in row.cells.values())
    return (
        f"{names.heading(metrics)} in % on {images}, with {names.level(manifest)} intervals. "
        f"{captions.eps_and_size(manifest)}. Bold is best, and underlined second."
        + (" * marks white-box." if has_stars else "")
    )


def _notes(table: Table) -> list[str]:
    """Advice on getting weights is left out, since it isn't for a paper's readers."""
    notes = [note for note in table.notes if not note.startswith(f"{names.ABSENT}: ")]
    if missing := captions.missing_weights([table.manifest]):
        notes += missing
    elif len(notes) < len(table.notes):
        notes.append(f"{names.ABSENT}: not measured.")
    return [*notes, captions.ROBUSTNESS_CAVEAT]


def _floats(
    key: str, title: str, setup: str, tabulars: list[Tabular], notes: Sequence[str]
) -> Iterator[str]:
    # LaTeX numbers tables itself.
    title = re.sub(r"^Table \d+: (.)", lambda start: start[1].upper(), title)
    # In two columns, LaTeX may swap floats of the two widths, so a table's parts have the same.
    is_wide = any(tabular.letters > COLUMN_LETTERS for tabular in tabulars)
    environment = "table*" if is_wide else "table"
    for index, tabular in enumerate(tabulars or [Tabular("", [], 0)]):
        yield rf"\begin{{{environment}}}[tp]\centering\small\setlength{{\tabcolsep}}{{4pt}}"
        subtitle = f" {tabular.subtitle}." if tabular.subtitle else ""
        if index == 0:
            yield rf"\caption{{{_text(f'{title}.{subtitle} {setup}')}}}\label{{tab:{key}}}"
        else:
            yield r"\addtocounter{table}{-1}"
            yield rf"\caption{{{_text(f'{title}, continued.{subtitle}')}}}"
        if tabular.lines:
            yield r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            yield from (*tabular.lines, "}")
        if index >= len(tabulars) - 1:
            yield r"\par\smallskip\raggedright\scriptsize"
            yield from (rf"{_text(note)}\par" for note in notes)
        yield f"\\end{{{environment}}}\n"


def _grid_parts(grid: Grid, quoted_as: str) -> Iterator[Tabular]:
    """Yield the rows and columns that were measured, in as many parts as they need."""
    grid = _measured(grid)
    pieces = [
        (block.title, piece)
        for block in grid.blocks
        for piece in batched(_rows(block, quoted_as), MAX_ROWS)
    ]
    is_short = sum(len(piece) for _, piece in pieces) <= MAX_ROWS
    for part in [pieces] if is_short and pieces else ([piece] for piece in pieces):
        yield _grid(grid, part)


def _measured(grid: Grid) -> Grid:
    rows = [row for block in grid.blocks for row in block.rows]
    kept = [i for i in range(len(grid.columns)) if any(row.cells[i].measured for row in rows)]
    blocks = [
        replace(block, rows=[replace(r, cells=[r.cells[i] for i in kept]) for r in block.rows])
        for block in grid.blocks
        if block.measured
    ]
    return Grid(grid.title, [grid.columns[index] for index in kept], blocks)


def _grid(grid: Grid, pieces: Sequence[tuple[str, Sequence[str]]]) -> Tabular:
    columns = grid.columns
    head = [_line(["Attack", *(_text(column.title) for column in columns)])]
    if any(column.variant for column in columns):
        head.append(_line(["", *(_stacked(column.variant) for column in columns)]))
    body = [_line(["Clean accuracy", *grid.clean_accuracies])] if grid.clean_accuracies else []
    for title, rows in pieces:
        if body:
            body.append(r"\midrule")
        if title:
            body.append(rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{\textit{{{_text(title)}}}}} \\")
        body += rows
    label = max(len(row.title + row.variant) for block in grid.blocks for row in block.rows)
    letters = label + sum(max(13, len(column.title) + 2) for column in columns)
    return Tabular(grid.title, _tabular("l" + "c" * len(columns), head, body), letters)


def _rows(block: Block, quoted_as: str) -> Iterator[str]:
    columns = zip(*(row.cells for row in block.rows), strict=True)
    marks = [_highlights([c.rate for c in cells], block.lower_is_better) for cells in columns]
    for row in block.rows:
        cells = (_cell(cell, mark) for cell, mark in zip(row.cells, marks, strict=True))
        lines = [_line([f"{_text(row.title)} {_small(row.variant)}", *cells])]
        if any(cell.paper for cell in row.cells):
            quoted = [quoted_as, *(cell.paper for cell in row.cells)]
            lines.append(r"\quad" + _line(rf"\textit{{{text}}}" for text in quoted))
        yield "\n".join(lines)


def _highlights(texts: Sequence[str], lower_is_better: bool = False) -> dict[str, str]:
    """Return LaTeX for the best and the second of a column's rates. Equal ones share a place."""
    rates = {text: float(start[0]) for text in texts if (start := re.match(r"[\d.]+", text))}
    places = sorted(set(rates.values()), reverse=not lower_is_better)
    commands = dict(zip(places, HIGHLIGHTS, strict=False)) if len(places) > 1 else {}
    return {t: f"{commands[r]}{{{_text(t)}}}" for t, r in rates.items() if r in commands}


def _cell(cell: TableCell, marks: dict[str, str]) -> str:
    rate = marks.get(cell.rate, _text(cell.rate))
    return f"{rate} {_small(f'({cell.interval})')}" if cell.interval else rate


def _plain_table(plain: PlainTable) -> Tabular:
    body = [_line(_plain_cell(plain, row, i) for i in range(len(row))) for row in plain.rows]
    alignment = ("l" * plain.labels).ljust(len(plain.header), "r")
    letters = sum(2 + max(map(len, c)) for c in zip(plain.header, *plain.rows, strict=True))
    lines = _tabular(alignment, [_line(map(_text, plain.header))], body)
    return Tabular(plain.title, lines, letters)


def _plain_cell(plain: PlainTable, row: list[str], column: int) -> str:
    if column not in plain.rate_columns:
        return _text(row[column])
    key = plain.compared_within
    rivals = (other for other in plain.rows if key is None or other[key] == row[key])
    marks = _highlights([other[column] for other in rivals], plain.lower_is_better)
    return marks.get(row[column], _text(row[column]))


def _tabular(alignment: str, head: list[str], body: list[str]) -> list[str]:
    start = rf"\begin{{tabular}}{{{alignment}}}"
    return [start, r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}%"]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(text: str) -> str:
    """Put each part of a column's variant on its own line, to keep the column narrow."""
    return rf"\shortstack{{{r'\\'.join(map(_small, text.split(', ')))}}}" if text else ""


def _small(text: str) -> str:
    return rf"{{\scriptsize {_text(text)}}}" if text else ""


def _text(text: str) -> str:
    """Escape text, and mark the folders of a user's files."""
    return FOLDER_MARK.join(map(escape, FOLDERS.split(text.strip())))
