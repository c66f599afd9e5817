"""Tables as CSV: a line for each cell, and one for each black-box mean."""

from collections.abc import Iterator, Sequence

import pandas as pd

from benchmark.analysis.spreadsheet import to_csv
from benchmark.report.table import Table

RATES = ["clean_acc", "tasr", "tasr_low", "tasr_high", "uasr", "paper"]


def render(tables: Sequence[Table]) -> str:
    frames = [pd.DataFrame(_lines(table)) for table in tables]
    if len(tables) > 1:
        frames = [f.assign(run=t.manifest.command) for f, t in zip(frames, tables, strict=True)]
    return to_csv(pd.concat(frames).astype(dict.fromkeys(RATES, float)).round(2))


def _lines(table: Table) -> Iterator[dict[str, object]]:
    for row in table.summary:
        named = [(cell.victims[0], cell) for cell in row.cells]
        if row.mean:
            named.append((f"mean({' '.join(row.mean.victims)})", row.mean))
        for victim, figures in named:
            rates = figures.clean_acc, *(figures.tasr or [None] * 3), figures.uasr, figures.paper
            yield {
                "surrogate": row.info.surrogate,
                "attack": row.info.attack,
                "victim": victim,
                "white_box": figures.white_box,
                "status": "unavailable" if figures.reason else "ok",
                "reason": figures.reason,
                "variant": ", ".join([*table.manifest.protocol.departures(), *row.info.departures]),
                "n": figures.n,
                **dict(zip(RATES, rates, strict=True)),
            }
