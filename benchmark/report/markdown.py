"""Tables as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from benchmark.report.table import Cell, Table


def render(tables: Sequence[Table]) -> str:
    return "\n".join(line for table in tables for line in _lines(table))


def _lines(table: Table) -> Iterator[str]:
    yield from (f"# {_text(table.title)}", "", *map(_text, table.setup), "")
    for block in table.blocks:
        yield _row([_text(block.title), *map(_text, table.columns)])
        yield _row([":--", *["--:"] * len(table.columns)])
        yield _row(["Clean accuracy", *table.clean_accuracy])
        for row in block.rows:
            variant = f" ({_text(row.variant)})" if row.variant else ""
            yield _row([f"**{_text(row.title)}**{variant}", *map(_cell, row.cells)])
        yield ""
    yield from (f"- {_text(note)}" for note in table.notes)
    yield ""


def _cell(cell: Cell) -> str:
    ours = f"**{_text(cell.rate)}** ({cell.interval})" if cell.interval else cell.rate
    return f"{ours}<br>*paper {cell.paper}*" if cell.paper else ours


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$#])", r"\\\1", " ".join(text.split()))
