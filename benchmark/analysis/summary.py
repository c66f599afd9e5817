"""From per-image records to the figures of each cell, and of each row's black-box mean."""

from dataclasses import dataclass

import pandas as pd

from benchmark.analysis.manifest import RowInfo
from benchmark.analysis.rates import Rate, rate
from benchmark.analysis.run import CELL, Run


@dataclass(frozen=True)
class Figures:
    """An attack's results over one victim, or over several for a mean. Rates are in percent."""

    victims: tuple[str, ...]
    white_box: bool
    paper: float | None
    reason: str = ""
    n: int = 0
    tasr: Rate | None = None
    uasr: float | None = None
    clean_acc: float | None = None


@dataclass(frozen=True)
class RowSummary:
    info: RowInfo
    cells: list[Figures]
    mean: Figures | None
    """Over the black-box victims that were scored, if any were."""


def summarise(run: Run) -> list[RowSummary]:
    records = dict(iter(run.records.groupby(CELL)))
    manifest = run.manifest

    def figures(row: RowInfo, *victims: str) -> Figures:
        white_box = victims[0] in manifest.models[row.surrogate].twins
        paper = (
            manifest.quoted.mean(row.surrogate, row.attack, victims) if manifest.quoted else None
        )
        if reason := row.reason or manifest.models[victims[0]].reason:
            return Figures(victims, white_box, paper, reason)
        frame = pd.concat(
            [records[row.surrogate, row.attack, victim] for victim in victims], ignore_index=True
        )
        labelled = (frame.label >= 0).all()
        return Figures(
            victims,
            white_box,
            paper,
            n=len(frame) // len(victims),
            tasr=rate(frame.prediction == frame.target, frame.image),
            uasr=100 * (frame.prediction != frame.label).mean() if labelled else None,
            clean_acc=100 * (frame.clean_prediction == frame.label).mean() if labelled else None,
        )

    def summarise_row(row: RowInfo) -> RowSummary:
        cells = [figures(row, victim) for victim in manifest.protocol.victims]
        black_box = [cell.victims[0] for cell in cells if cell.tasr and not cell.white_box]
        return RowSummary(row, cells, figures(row, *black_box) if black_box else None)

    return [summarise_row(row) for row in manifest.rows]
