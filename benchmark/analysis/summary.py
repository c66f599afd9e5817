"""From per-image records to the figures of each cell, and of each row's means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean

from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.rates import Rate, rate
from benchmark.analysis.run import Run
from benchmark.experiments.layout import Metric, Panel

COSTED_IMAGES = 1000


@dataclass(frozen=True)
class Figures:
    """An attack's results over one victim, or over several for a mean. Rates are in percent."""

    victims: tuple[str, ...]
    white_box: bool
    reason: str = ""
    n: int = 0
    rates: dict[Metric, Rate] = field(default_factory=dict)
    """Empty if it is unavailable, and only `tasr` for unlabelled photos."""
    clean_acc: float | None = None

    @property
    def success(self) -> Rate:
        """The rate at which the attack reached the run's goal."""
        return self.rates.get("tasr") or self.rates["uasr"]


@dataclass(frozen=True)
class RowSummary:
    info: RowInfo
    cells: dict[str, Figures]
    means: dict[Panel, Figures]
    """The mean of each panel that has one."""
    black_box: Figures | None
    """The mean over the black-box victims of all panels."""
    psnr: float | None
    """In dB, from the mean squared error of all the pairs."""
    ssim: float | None
    tflop: float | None
    """The cost of training, plus that of crafting `COSTED_IMAGES` images."""
    passes: float | None
    seconds: float | None
    """The gradient passes and the time that crafting one image took."""

    @property
    def mean(self) -> Figures | None:
        return next(iter(self.means.values()), None)


def summarise(run: Run) -> list[RowSummary]:
    results = PairResults(run)
    return [_summarise_row(results, row) for row in run.manifest.rows]


def paper(
    manifest: Manifest, row: RowInfo, victims: Sequence[str], metric: Metric | None = None
) -> float | None:
    """Return the quoted figure over exactly these victims, if there is one."""
    if not (manifest.quoted and victims):
        return None
    metric = metric or manifest.success_metric
    if metric == "tasr" and manifest.protocol.goal == "untargeted":
        return None
    return manifest.quoted.mean(row.surrogate, row.attack, victims, metric)


def has_quotes(manifest: Manifest) -> bool:
    """Return whether any cell has a quoted figure. Options may have removed all that had one."""
    cells = product(manifest.rows, manifest.protocol.victims, manifest.layout.metrics)
    return any(paper(manifest, row, (victim,), metric) is not None for row, victim, metric in cells)


def lacks_labels(summary: Sequence[RowSummary]) -> bool:
    return any(cell.n and cell.clean_acc is None for row in summary for cell in row.cells.values())


def shown_metrics(manifest: Manifest, summary: Sequence[RowSummary]) -> tuple[Metric, ...]:
    return ("tasr",) if lacks_labels(summary) else manifest.layout.metrics


def by_surrogate(summary: Sequence[RowSummary]) -> dict[str, list[RowSummary]]:
    groups: dict[str, list[RowSummary]] = {}
    for row in summary:
        groups.setdefault(row.info.surrogate, []).append(row)
    return groups


def by_target(results: PairResults, row: RowInfo, victims: tuple[str, ...]) -> dict[int, Rate]:
    hits, confidence = results.hits(row, victims), results.manifest.layout.confidence
    chosen = {target: results.targets == target for target in sorted(set(results.targets.tolist()))}
    return {t: rate(hits[pairs], results.images[pairs], confidence) for t, pairs in chosen.items()}


def _summarise_row(results: PairResults, row: RowInfo) -> RowSummary:
    manifest = results.manifest
    victims = manifest.protocol.victims
    averaged = {p: _averaged(results, row, p) for p in manifest.layout.panels_of(victims)}
    black_box = _averaged(results, row, Panel(victims=victims))
    return RowSummary(
        row,
        {victim: _figures(results, row, (victim,)) for victim in victims},
        {panel: _figures(results, row, covered) for panel, covered in averaged.items() if covered},
        _figures(results, row, black_box) if black_box else None,
        *_distortion(results, row),
        tflop=_tflop(manifest, row),
        passes=row.passes / manifest.pairs if row.was_crafted else None,
        seconds=row.seconds / manifest.pairs if row.was_crafted else None,
    )


def _averaged(results: PairResults, row: RowInfo, panel: Panel) -> tuple[str, ...]:
    if panel.mean == "black-box":
        # Without stand-ins, a mean can be compared with the quoted one over the same victims.
        stand_ins = results.manifest.protocol.stand_ins.values()
        return results.black_box(row, [v for v in panel.victims if v not in stand_ins])
    # If the run lacks some of a panel's victims, the panel isn't complete.
    whole = panel in results.manifest.layout.panels
    complete = whole and results.scored(row, panel.victims) == panel.victims
    return panel.victims if panel.mean == "complete" and complete else ()


def _figures(results: PairResults, row: RowInfo, victims: tuple[str, ...]) -> Figures:
    manifest = results.manifest
    white_box = all(results.white_box(row, victim) for victim in victims)
    if not results.scored(row, victims):
        reason = row.reason or manifest.models[victims[0]].reason or "It wasn't scored."
        return Figures(victims, white_box, reason)
    rates = {
        metric: rate(results.hits(row, victims, metric), results.images, manifest.layout.confidence)
        for metric in results.metrics
    }
    clean_acc = results.clean_accuracy(row, victims) if "accuracy" in rates else None
    hits, images = results.hits_on_correct(row, victims)
    if "accuracy" in rates and len(hits):
        rates["asr_correct"] = rate(hits, images, manifest.layout.confidence)
    return Figures(victims, white_box, n=len(results.images), rates=rates, clean_acc=clean_acc)


def _distortion(results: PairResults, row: RowInfo) -> tuple[float | None, float | None]:
    scored = results.scored(row, results.manifest.protocol.victims)
    if not scored:
        return None, None
    error = fmean((results.column(row, scored[0], "rms") ** 2).tolist())
    psnr = 10 * math.log10(255**2 / error) if error else math.inf
    ssim = fmean(results.column(row, scored[0], "ssim").tolist())
    return None if math.isnan(psnr) else psnr, None if math.isnan(ssim) else ssim


def _tflop(manifest: Manifest, row: RowInfo) -> float | None:
    if row.reason or row.crafting_tflop is None or (row.generators and row.training_tflop is None):
        return None
    return (row.training_tflop or 0) + row.crafting_tflop * COSTED_IMAGES / manifest.pairs
