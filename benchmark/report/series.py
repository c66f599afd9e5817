"""Runs that differ only in their seed or their ε: mean ± standard deviation, and curves over ε."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from benchmark.analysis.summary import Figures, RowSummary, shown_metrics
from benchmark.experiments.layout import Metric, Panel
from benchmark.report.figures.chart import Chart
from benchmark.report.figures.plots import Lines, Point, Series
from benchmark.report.plain_tables import PlainTable
from benchmark.report.table import Table
from benchmark.report.text import names

TITLE = "Across seeds and ε"
FIXED_GENERATORS = (
    "A shipped or given generator is the same for every seed, so its deviation leaves out that of "
    "training. With --train-data, each seed trains its own."
)

Samples = dict[int, list[RowSummary]]
"""One row's results: for each ε, one for each seed."""


@dataclass(frozen=True)
class Comparison:
    tables: list[PlainTable]
    charts: list[Chart]
    notes: list[str]


def compare_series(runs: Sequence[Table]) -> Comparison:
    """`runs` are in order of ε, and have the same rows."""
    manifest = runs[0].manifest
    by_surrogate: dict[str, dict[str, Samples]] = {}
    for index, row in enumerate(manifest.rows):
        samples: Samples = {}
        for run in runs:
            samples.setdefault(run.manifest.protocol.eps, []).append(run.summary[index])
        by_surrogate.setdefault(row.surrogate, {})[names.label(manifest, row)] = samples
    seeds = sorted({run.manifest.protocol.seed for run in runs})
    is_fixed = len(seeds) > 1 and any(
        card["seed"] != run.manifest.protocol.seed
        for run in runs
        for row in run.manifest.rows
        for card in row.generators
    )
    return Comparison(
        [
            _table(runs[0], metric, surrogate, rows, seeds)
            for metric in shown_metrics(manifest, runs[0].summary)
            for surrogate, rows in by_surrogate.items()
        ],
        [chart for item in by_surrogate.items() for chart in _curves(runs[0], *item)],
        [FIXED_GENERATORS] if is_fixed else [],
    )


def _table(
    first: Table, metric: Metric, surrogate: str, rows: dict[str, Samples], seeds: list[int]
) -> PlainTable:
    manifest, victims = first.manifest, first.manifest.protocol.victims
    lines = []
    for label, samples in rows.items():
        for eps, results in samples.items():
            cells = [_mean_and_deviation([r.cells[v] for r in results], metric) for v in victims]
            mean = _mean_and_deviation([row.black_box for row in results], metric)
            lines.append([label, str(eps), *cells, mean])
    title = f"{names.METRICS[metric]} in %"
    title = names.heading(title, names.crafted_on(manifest, surrogate))
    if len(seeds) > 1:
        title += f": mean ± standard deviation over the seeds {names.join(map(str, seeds))}"
    header = ["Attack", "ε", *(names.model(manifest, victim) for victim in victims), _mean(first)]
    return PlainTable(
        title,
        header,
        lines,
        rate_columns=range(2, len(header)),
        compared_within=1,
        lower_is_better=metric == "accuracy",
    )


def _curves(first: Table, surrogate: str, rows: dict[str, Samples]) -> Iterator[Chart]:
    manifest, curves = first.manifest, []
    for label, samples in rows.items():
        rates = {
            eps: _rates([row.black_box for row in results], manifest.success_metric)
            for eps, results in samples.items()
        }
        if points := [Point(eps, fmean(values)) for eps, values in rates.items() if values]:
            curves.append(Series(label, points))
    ticks = {point.x: f"{point.x:g}" for curve in curves for point in curve.points}
    if len(ticks) > 1:
        title = names.heading(f"{_mean(first)} against ε", names.crafted_on(manifest, surrogate))
        plot = Lines(curves, "ε", names.success_axis(manifest), ticks)
        yield Chart(f"eps-{surrogate}", title, "Each point is the mean over any seeds.", plot)


def _mean(table: Table) -> str:
    return names.mean(table.manifest, Panel(victims=table.manifest.protocol.victims))


def _rates(figures: Sequence[Figures | None], metric: Metric) -> list[float]:
    return [each.rates[metric].value for each in figures if each and metric in each.rates]


def _mean_and_deviation(figures: Sequence[Figures | None], metric: Metric) -> str:
    rates = _rates(figures, metric)
    if len(rates) < len(figures):
        return names.ABSENT
    text = f"{fmean(rates):.1f} ± {stdev(rates):.1f}" if len(rates) > 1 else f"{rates[0]:.1f}"
    return names.starred(text, any(each and each.white_box for each in figures))
