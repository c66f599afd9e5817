"""Tables as CSV: a line for each cell, and one for each black-box mean."""

from collections.abc import Sequence

import pandas as pd

from benchmark.analysis.manifest import RowInfo
from benchmark.analysis.spreadsheet import to_csv
from benchmark.analysis.summary import Figures
from benchmark.report.table import Table

RATES = ["clean_acc", "tasr", "tasr_low", "tasr_high", "uasr", "paper"]


def render(tables: Sequence[Table]) -> str:
    lines = []
    for row in (row for table in tables for row in table.summary):
        lines += [_line(row.info, cell.victims[0], cell) for cell in row.cells]
        if row.mean:
            lines.append(_line(row.info, f"mean({' '.join(row.mean.victims)})", row.mean))
    return to_csv(pd.DataFrame(lines).astype(dict.fromkeys(RATES, float)).round(2))


def _line(row: RowInfo, victim: str, figures: Figures) -> dict[str, object]:
    rates = figures.clean_acc, *(figures.tasr or [None] * 3), figures.uasr, figures.paper
    return {
        "surrogate": row.surrogate,
        "attack": row.attack,
        "victim": victim,
        "white_box": figures.white_box,
        "status": "unavailable" if figures.reason else "ok",
        "reason": figures.reason,
        "variant": ", ".join(row.departures),
        "n": figures.n,
        **dict(zip(RATES, rates, strict=True)),
    }
