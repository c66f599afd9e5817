"""Three kinds of chart, laid out here and written by `chart.svg`.

Matplotlib takes longer to import and draw than all the rest of a report, and its SVG changes with
its version, while a committed report must render to the same bytes everywhere.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Self

from benchmark.analysis.rates import Rate
from benchmark.report.templating import fill

WIDTH = 440
"""Narrow, so that text stays legible when a phone shrinks it."""
LINE, LETTER = 17, 7
"""The height of a line of text, and a generous width of a letter."""
LEFT, RIGHT, PLOT_HEIGHT = 44, WIDTH - 18, 210
COLOURS = "#2f7ed8", "#e8710a", "#1a9e77", "#c957a5", "#8a6fdf", "#b59a00", "#d6443c", "#27a9c4"
INK = "currentColor"


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    svg: str


class Point(NamedTuple):
    x: float
    y: float
    interval: Rate | None = None


@dataclass(frozen=True)
class Series:
    label: str
    points: list[Point]
    marked: bool = True
    bold: bool = False
    parts: list[list[Point]] = field(default_factory=list)
    """The series that this one is the mean of. They are drawn faintly behind it."""


class Bar(NamedTuple):
    series: str
    rate: Rate
    quoted: float | None = None


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: dict[float, str]
    log: bool = False

    @classmethod
    def linear(cls, title: str, most: float) -> Self:
        steps = (base * 10**power for power in count() for base in (1, 2, 5))
        step = next(step for step in steps if most <= 5 * step + 1e-6)
        ticks = range(0, step * max(1, math.ceil(round(most / step, 6))) + 1, step)
        return cls(title, {tick: _compact(tick) for tick in ticks})

    @classmethod
    def logarithmic(cls, title: str, values: Sequence[float]) -> Self:
        first, last = (math.floor(math.log10(end)) for end in (min(values), max(values)))
        ticks = [10**power for power in range(first, last + 1)]
        # A short axis may end at 2 or 5 times a power of ten, so that it isn't mostly empty.
        steps = (2, 5, 10) if len(ticks) <= 4 else (10,)
        ticks.append(next(step * ticks[-1] for step in steps if step * ticks[-1] >= max(values)))
        return cls(title, {tick: _compact(tick) for tick in ticks}, log=True)

    def place(self, value: float, start: float, end: float) -> float:
        scale = math.log10 if self.log else float
        low, high = scale(min(self.ticks)), scale(max(self.ticks))
        return start + (end - start) * ((scale(value) - low) / (high - low) if high > low else 0.5)


class _Canvas:
    """The shapes drawn so far, and the y at which free space starts."""

    def __init__(self, title: str) -> None:
        self.title, self.top = _fitted(title, 200), 10.0
        self.shapes: list[dict[str, Any]] = []
        for line in textwrap.wrap(title, 52):
            self.text(8, self.top + 8, line, "start", bold=True)
            self.top += LINE
        self.top += 4

    def add(self, kind: str, **fields: object) -> None:
        self.shapes.append({"kind": kind, **fields})

    def text(self, x: float, y: float, text: str, anchor: str, bold: bool = False) -> None:
        self.add("text", x=x, y=y + 4, text=_fitted(text, 60), anchor=anchor, bold=bold)

    def line(
        self, *points: tuple[float, float], colour: str = INK, width: float = 1, opacity: float = 1
    ) -> None:
        self.add("line", points=points, colour=colour, width=width, opacity=opacity)

    def legend(self, entries: Sequence[tuple[str, str, int | None]]) -> None:
        """Each entry is a label, a colour, and a marker or None for the quoted figure's."""
        x = 8.0
        for label, colour, marker in entries:
            width = 30 + LETTER * len(label := _fitted(label, 54))
            if x > 8 and x + width > WIDTH:
                x, self.top = 8, self.top + LINE
            self.add("marker", x=x + 5, y=self.top + 8, colour=colour, marker=marker)
            self.text(x + 15, self.top + 8, label, "start")
            x += width
        self.top += LINE + 8 if entries else 8

    def x_axis(self, axis: Axis, left: float, right: float, bottom: float, grid: bool) -> None:
        for tick, label in axis.ticks.items():
            x = axis.place(tick, left, right)
            self.line((x, self.top if grid else bottom + 4), (x, bottom), opacity=0.15)
            self.text(x, bottom + 12, label, "middle")
        self.text((left + right) / 2, bottom + 30, axis.title, "middle")

    def svg(self, bottom: float) -> str:
        height = math.ceil(bottom + 44)
        return fill("chart.svg", title=self.title, width=WIDTH, height=height, shapes=self.shapes)


def bars(title: str, groups: dict[str, list[Bar]], quoted_as: str, x_title: str) -> str:
    """Horizontal bars with intervals, in a group for each label."""
    canvas, every = _Canvas(title), [bar for group in groups.values() for bar in group]
    series = list(dict.fromkeys(bar.series for bar in every))
    legend: list[tuple[str, str, int | None]] = [
        (name, _colour(index), 1) for index, name in enumerate(series) if name
    ]
    if any(bar.quoted is not None for bar in every):
        legend.append((f"{quoted_as} (quoted)", INK, None))
    canvas.legend(legend)
    axis = Axis.linear(x_title, max(max(bar.rate.high, bar.quoted or 0) for bar in every))
    left, right = 14 + LETTER * min(22, max(map(len, groups))), WIDTH - 52
    bottom = canvas.top + 15 * len(every) + 8 * len(groups)
    canvas.x_axis(axis, left, right, bottom, grid=True)
    y = canvas.top + 11.5
    for label, group in groups.items():
        canvas.text(left - 6, y + 7.5 * (len(group) - 1), _fitted(label, 22), "end")
        for bar in group:
            value, low, high = (axis.place(end, left, right) for end in bar.rate)
            colour = _colour(series.index(bar.series))
            canvas.line((left, y), (value, y), colour=colour, width=13)
            canvas.line((low, y), (high, y), width=1.2)
            if bar.quoted is not None:
                canvas.add(
                    "marker", x=axis.place(bar.quoted, left, right), y=y, colour=INK, marker=None
                )
            canvas.text(WIDTH - 8, y, f"{bar.rate.value:.1f}", "end")
            y += 15
        y += 8
    return canvas.svg(bottom)


def lines(title: str, x_axis: Axis, series: Sequence[Series], y_title: str) -> str:
    canvas = _Canvas(title)
    colours = [INK if one.bold else _colour(index) for index, one in enumerate(series)]
    canvas.legend([(one.label, colours[index], index) for index, one in enumerate(series)])
    plot = _Plot(canvas, x_axis, y_title, series)
    for one, colour in zip(series, colours, strict=True):
        for part in one.parts:
            canvas.line(*map(plot.place, part), colour=colour, opacity=0.25)
    for index, (one, colour) in enumerate(zip(series, colours, strict=True)):
        canvas.line(*map(plot.place, one.points), colour=colour, width=2.6 if one.bold else 1.8)
        # An unmarked line still has one marker, which tells it apart without colour.
        for point in one.points if one.marked else [one.points[len(one.points) // 8]]:
            plot.mark(point, colour, index)
    return canvas.svg(plot.bottom)


def scatter(title: str, x_axis: Axis, series: Sequence[Series], y_title: str) -> str:
    """One point for each series, with its label beside it."""
    canvas = _Canvas(title)
    plot = _Plot(canvas, x_axis, y_title, series)
    places = [plot.place(one.points[0]) for one in series]
    taken = [(x - 8, x + 8, y) for x, y in places]
    for index, one in enumerate(series):
        plot.mark(one.points[0], _colour(index), index)
    for index, (one, (x, y)) in enumerate(zip(series, places, strict=True)):
        room = max(x - LEFT, WIDTH - x) - 10
        width = LETTER * len(label := _fitted(one.label, int(room // LETTER)))
        spots = [
            (start, start + width, y + rise)
            for rise in (0, -6, 6, -13, 13, -19, 19, -26, 26, -39, -52, -65)
            for start in (x + 9, x - 9 - width)
            if LEFT <= start <= WIDTH - width and canvas.top - 5 <= y + rise <= plot.bottom - 7
        ]
        start, end, at = min(spots, key=lambda spot: sum(_overlap(spot, box) for box in taken))
        taken.append((start, end, at))
        edge, anchor = (start, "start") if start > x else (end, "end")
        if at != y:
            canvas.line((x, y), (edge, at), colour=_colour(index), opacity=0.6)
        canvas.text(edge, at, label, anchor)
    return canvas.svg(plot.bottom)


class _Plot:
    """A pair of axes below what the canvas already holds."""

    def __init__(self, canvas: _Canvas, x: Axis, y_title: str, series: Sequence[Series]) -> None:
        points = [p for one in series for part in (one.points, *one.parts) for p in part]
        y = Axis.linear(y_title, max(p.interval.high if p.interval else p.y for p in points))
        self.canvas, self.x, self.y = canvas, x, y
        canvas.top += 8
        self.bottom = canvas.top + PLOT_HEIGHT
        for tick, label in y.ticks.items():
            level = y.place(tick, self.bottom, canvas.top)
            canvas.line((LEFT, level), (RIGHT, level), opacity=0.15 if tick else 0.6)
            canvas.text(LEFT - 6, level, label, "end")
        canvas.add("upright", x=12, y=canvas.top + PLOT_HEIGHT / 2, text=y_title)
        canvas.x_axis(x, LEFT + 8, RIGHT - 8, self.bottom, grid=False)

    def place(self, point: Point) -> tuple[float, float]:
        x = self.x.place(point.x, LEFT + 8, RIGHT - 8)
        return x, self.y.place(point.y, self.bottom, self.canvas.top)

    def mark(self, point: Point, colour: str, marker: int) -> None:
        if point.interval:
            ends = (self.place(Point(point.x, end)) for end in point.interval[1:])
            self.canvas.line(*ends, colour=colour, width=1.2)
        x, y = self.place(point)
        self.canvas.add("marker", x=x, y=y, colour=colour, marker=marker)


def _overlap(first: tuple[float, float, float], second: tuple[float, float, float]) -> bool:
    return first[0] < second[1] and second[0] < first[1] and abs(first[2] - second[2]) < 12


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _compact(value: float) -> str:
    size, suffix = next((s, x) for s, x in ((1e6, "M"), (1e3, "k"), (1, "")) if value >= s or not x)
    return f"{value / size:g}{suffix}"


def _fitted(text: str, most: int) -> str:
    """Shorten text in the middle, since names such as `models/a.py:attack` differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
