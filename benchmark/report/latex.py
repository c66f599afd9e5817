"""A report's tables as booktabs LaTeX, in ASCII, so that any engine and font can set them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from pylatexenc.latexencode import unicode_to_latex

from benchmark.report import series
from benchmark.report.document import Report
from benchmark.report.plain_tables import PlainTable
from benchmark.report.table import Block, Grid, Table, TableCell
from benchmark.report.text.captions import ROBUSTNESS_CAVEAT

START = r"""% Compile this file as it is, or \input it after \usepackage{booktabs,graphicx}.
\ifdefined\section\def\benchmarkend{}\else
\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[margin=2cm]{geometry}
\begin{document}\def\benchmarkend{\end{document}}
\fi
"""
MAX_ROWS = 16
"""The most rows in one float. A longer table gets a float for each block, to fit on a page."""
ESCAPES = {
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # They would be options of \\, or join as dashes.
    **{"–": "{--}", "|": r"\textbar{}", "`": r"\`{}", '"': r"\texttt{\char34}"},
}
"""Characters that pylatexenc leaves alone though LaTeX prints them wrongly, and the en dash."""
PRINTABLE = re.compile(
    "[ -~ßæÆøØłŁα-ωΓΔΘΛΞΠΣΦΨΩ‘’“”–—…−×±→∞≤≥·]"
    "|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
"""The characters, in decomposed form, that LaTeX's default fonts have."""

Tabular = tuple[str, list[str]]
"""A subtitle, and the lines of a `tabular` environment."""


def render(report: Report) -> str:
    floats: list[str] = []
    for comparison in report.comparisons:
        tabulars = [(plain.title, _plain_table(plain)) for plain in comparison.tables]
        floats += _floats(series.TITLE, tabulars, [], comparison.notes)
    for section in report.sections.values():
        table = section.table
        floats += _floats(section.title, _tabulars(table), table.setup, table.notes)
    return "\n".join([START, *floats, "\\benchmarkend\n"])


def _tabulars(table: Table) -> list[Tabular]:
    tabulars = [
        (grid.title, _grid(grid, blocks, table.quoted_as))
        for grid in table.grids
        for blocks in _parts(grid)
    ]
    return tabulars + [(plain.title, _plain_table(plain)) for plain in table.plain_tables]


def _floats(
    title: str, tabulars: list[Tabular], setup: list[str], notes: list[str]
) -> Iterator[str]:
    # LaTeX numbers tables itself.
    title = re.sub(r"^Table \d+: (.)", lambda start: start[1].upper(), title)
    for index, (subtitle, tabular) in enumerate(tabulars):
        yield r"\begin{table}[htbp]\centering\small"
        subtitles = [f"{subtitle}."] if subtitle else []
        if index == 0:
            caption = [f"{title}.", *subtitles, *setup]
        else:
            caption = [f"{title}, continued.", *subtitles]
            yield r"\addtocounter{table}{-1}"
        yield rf"\caption{{{_escape(' '.join(caption))}}}\smallskip"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield from tabular
        yield "}"
        if index == len(tabulars) - 1:
            yield r"\par\smallskip\raggedright\scriptsize"
            yield from (rf"{_escape(note)}\par" for note in (*notes, ROBUSTNESS_CAVEAT))
        yield "\\end{table}\n"


def _parts(grid: Grid) -> list[list[Block]]:
    short = sum(len(block.rows) for block in grid.blocks) <= MAX_ROWS
    return [grid.blocks] if short else [[block] for block in grid.blocks]


def _grid(grid: Grid, blocks: list[Block], quoted_as: str) -> list[str]:
    columns = grid.columns
    head = [_line(["Attack", *(_escape(column.title) for column in columns)])]
    if any(column.variant for column in columns):
        head.append(_line(["", *(_small(column.variant) for column in columns)]))
    body = [_line(["Clean accuracy", *grid.clean_accuracies])] if grid.clean_accuracies else []
    for block in blocks:
        if body:
            body.append(r"\midrule")
        if block.title:
            title = rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{\textbf{{{_escape(block.title)}}}}}"
            body.append(_line([title]))
        for row in block.rows:
            body.append(
                _line([f"{_escape(row.title)} {_small(row.variant)}", *map(_cell, row.cells)])
            )
            if any(cell.paper for cell in row.cells):
                quoted = [quoted_as, *(cell.paper for cell in row.cells)]
                body.append(r"\quad" + _line(rf"\textit{{{text}}}" for text in quoted))
    return _tabular("l" + "c" * len(columns), head, body)


def _cell(cell: TableCell) -> str:
    return f"{_escape(cell.rate)} {_small(f'({cell.interval})')}" if cell.interval else cell.rate


def _plain_table(plain: PlainTable) -> list[str]:
    head, *body = (_line(map(_escape, row)) for row in (plain.header, *plain.rows))
    return _tabular(("l" * plain.labels).ljust(len(plain.header), "r"), [head], body)


def _tabular(alignment: str, head: list[str], body: list[str]) -> list[str]:
    start = rf"\begin{{tabular}}{{{alignment}}}"
    return [start, r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}%"]


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _small(text: str) -> str:
    return rf"{{\scriptsize {_escape(text)}}}" if text else ""


def _escape(text: str) -> str:
    letters = unicodedata.normalize("NFC", " ".join(text.split()).replace(" '", " ‘"))
    # A dash within a word or a range needs no braces, and the file is easier to edit without them.
    return re.sub(r"(?<=\w)\{(--?)\}(?=\w)", r"\1", "".join(map(_letter, letters)))


def _letter(letter: str) -> str:
    if letter in ESCAPES:
        return ESCAPES[letter]
    code_point = f"{{[}}U+{ord(letter):04X}{{]}}"
    if not PRINTABLE.fullmatch(unicodedata.normalize("NFD", letter)):
        return code_point
    encoded: str = unicode_to_latex(letter, unknown_char_warning=False)
    return encoded if encoded.isascii() else code_point
