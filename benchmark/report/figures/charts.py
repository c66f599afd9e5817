"""Which charts a run gets, and the figures that go into them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean, median_high

import numpy as np

from benchmark.analysis.leaderboard import ranking
from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.summary import COSTED_IMAGES, Figures, RowSummary, by_surrogate, paper
from benchmark.parsing import split_name
from benchmark.report.figures.chart import Chart
from benchmark.report.figures.plots import Bar, Bars, Lines, Point, Scatter, Series
from benchmark.report.text import names
from benchmark.report.text.captions import MAX_TARGETS_NAMED

Rows = Sequence[RowSummary]


def result_charts(results: PairResults, summary: Rows) -> list[Chart]:
    """Return the charts that the layout asks for, or else a ranking by each attack's mean."""
    manifest = results.manifest
    kinds: dict[str, Callable[[Manifest, Rows, str], Iterator[Chart]]]
    kinds = {"bars": _victims, "sweep": _sweep, "frontier": _frontier}
    wanted = [kinds[name] for name in manifest.layout.figures if name in kinds]
    if not wanted:
        wanted = [partial(_leaderboard, results) if manifest.protocol.passes else _means]
    return [
        chart
        for draw in wanted
        for rows in _measured(summary)
        for chart in draw(manifest, rows, names.crafted_on(manifest, rows[0].info.surrogate))
    ]


def learning_curves(manifest: Manifest, summary: Rows) -> list[Chart]:
    charts = []
    for surrogate, rows in by_surrogate(summary).items():
        trained = [row.info for row in rows if any(card["curve"] for card in row.info.generators)]
        if series := [_curve(manifest, row) for row in trained]:
            title = f"Training on {names.surrogate(manifest, surrogate)}"
            caption = (
                "The surrogate's success on photos held out of training: the mean over targets"
            )
            caption += ", and each target faintly." if any(s.parts for s in series) else "."
            plot = Lines(series, "Images seen for each target", "Held-out success (%)")
            charts.append(Chart(f"learning-{surrogate}", title, caption, plot))
    return charts


def _measured(summary: Rows) -> list[list[RowSummary]]:
    scored = [row for row in summary if any(cell.rates for cell in row.cells.values())]
    return list(by_surrogate(scored).values())


def _means(manifest: Manifest, rows: Rows, crafted: str) -> Iterator[Chart]:
    means = [(row, row.mean) for row in rows if row.mean]
    means.sort(key=lambda pair: -pair[1].success.value)
    if len(means) > 1:
        groups = {_attack(manifest, r): [_bar(manifest, r, mean, "")] for r, mean in means}
        title = names.heading(_mean(manifest, means[0][0]), crafted)
        plot = Bars(groups, names.quoted(manifest), names.success_axis(manifest))
        yield Chart(f"means-{rows[0].info.surrogate}", title, _covers(manifest, means[0][1]), plot)


def _leaderboard(
    results: PairResults, manifest: Manifest, rows: Rows, crafted: str
) -> Iterator[Chart]:
    passes = max(manifest.protocol.passes)
    if places := ranking(results, rows, passes).places:
        groups = {names.entry(manifest, p.row.info): [Bar("", p.mean.success)] for p in places}
        title = names.heading(f"black-box mean at {passes} gradient passes", crafted)
        plot = Bars(groups, "", names.success_axis(manifest))
        name = f"ranking-{rows[0].info.surrogate}"
        yield Chart(name, title, _covers(manifest, places[0].mean), plot)


def _victims(manifest: Manifest, rows: Rows, crafted: str) -> Iterator[Chart]:
    groups = {
        _victim(manifest, cell): [
            _bar(manifest, row, row.cells[victim], _attack(manifest, row)) for row in rows
        ]
        for victim, cell in rows[0].cells.items()
        if cell.rates
    }
    title = names.heading("success by victim", crafted)
    caption = f"{_intervals(manifest)} * marks white-box."
    plot = Bars(groups, names.quoted(manifest), names.success_axis(manifest))
    yield Chart(f"victims-{rows[0].info.surrogate}", title, caption, plot)


def _sweep(manifest: Manifest, rows: Rows, crafted: str) -> Iterator[Chart]:
    """Return a chart for each attack and setting that has rows such as `lfaa@k=2`."""
    sweeps: dict[tuple[str, str], dict[str, RowSummary]] = {}
    for row in rows:
        base, settings = split_name(row.info.attack)
        if settings:
            setting, _, value = ",".join(settings).rpartition("=")
            sweeps.setdefault((base, setting), {})[value] = row
    for (base, setting), members in sweeps.items():
        places = _places(list(members))
        ordered = sorted(zip(places, members.values(), strict=True), key=lambda pair: pair[0])
        first = ordered[0][1]
        series = [
            Series(
                _victim(manifest, cell),
                [Point(x, row.cells[victim].success.value) for x, row in ordered],
            )
            for victim, cell in first.cells.items()
            if cell.rates
        ]
        means = [(x, row.mean.success) for x, row in ordered if row.mean]
        if means:
            points = [Point(x, mean.value, mean) for x, mean in means]
            series.append(Series(_mean(manifest, first), points, bold=True))
        attack = names.label(manifest, first.info, inline=False)
        title = names.heading(f"success of {attack} against {setting}", crafted)
        caption = _covers(manifest, first.mean) if first.mean else ""
        ticks = dict(zip(places, members, strict=True))
        plot = Lines(series, setting, names.success_axis(manifest), ticks)
        yield Chart(f"sweep-{base}-{setting}-{first.info.surrogate}", title, caption, plot)


def _frontier(manifest: Manifest, rows: Rows, crafted: str) -> Iterator[Chart]:
    costed = [(row, row.tflop, row.mean) for row in rows if row.tflop and row.mean]
    if not costed:
        return
    points = {
        _attack(manifest, row): Point(tflop, mean.success.value, mean.success)
        for row, tflop, mean in costed
    }
    cost = f"TFLOP to train and to craft {COSTED_IMAGES:,} images (log scale)"
    title = names.heading("transfer against compute", crafted)
    caption = _covers(manifest, costed[0][2])
    if uncosted := [names.label(manifest, row.info) for row in rows if not row.tflop]:
        caption += f" No compute is recorded for {names.join(uncosted)}."
    plot = Scatter(points, cost, "Black-box mean (%)")
    yield Chart(f"frontier-{rows[0].info.surrogate}", title, caption, plot)


def _curve(manifest: Manifest, row: RowInfo) -> Series:
    parts = [
        [Point(check["seen"], check["success"][target]) for check in card["curve"]]
        for card in row.generators
        if card["curve"]
        for target in card["curve"][-1]["success"]
    ]
    # A generator that stopped early keeps its last success in the mean. That would look
    # like a plateau, so if only the mean is drawn, it ends once most have stopped.
    few = len(parts) <= MAX_TARGETS_NAMED
    ends = [part[-1].x for part in parts]
    end = max(ends) if few else median_high(ends)
    seen = sorted({point.x for part in parts for point in part if point.x <= end})
    levels = [np.interp(seen, [p.x for p in part], [p.y for p in part]) for part in parts]
    mean = [Point(x, round(fmean(ys), 6)) for x, *ys in zip(seen, *levels, strict=True)]
    return Series(names.label(manifest, row), mean, parts=parts if few and len(parts) > 1 else [])


def _places(values: list[str]) -> list[float]:
    """Return x positions: numbers at their value, and anything else in the order given."""
    numbers = all(value.removeprefix("-").replace(".", "", 1).isdecimal() for value in values)
    return [float(value if numbers else index) for index, value in enumerate(values)]


def _bar(manifest: Manifest, row: RowSummary, figures: Figures, series: str) -> Bar:
    return Bar(series, figures.success, paper(manifest, row.info, figures.victims))


def _attack(manifest: Manifest, row: RowSummary) -> str:
    """Return a row's label with its first changed setting, since an exported chart has no notes."""
    label = names.label(manifest, row.info)
    changed = names.first_change(row.info)
    return f"{label} ({changed})" if changed and label == row.info.title else label


def _mean(manifest: Manifest, row: RowSummary) -> str:
    return names.mean(manifest, next(iter(row.means)))


def _victim(manifest: Manifest, cell: Figures) -> str:
    return names.starred(names.model(manifest, cell.victims[0]), cell.white_box)


def _covers(manifest: Manifest, mean: Figures) -> str:
    victims = names.join(names.model(manifest, victim) for victim in mean.victims)
    return f"The mean covers {victims}. {_intervals(manifest)}"


def _intervals(manifest: Manifest) -> str:
    return f"Whiskers are {names.level(manifest)} intervals; n = {manifest.pairs}."
