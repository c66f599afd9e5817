"""A verdict for the terminal: what moved, the worst first, in 80 columns."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from benchmark.gate.changes import Change
from benchmark.gate.verdict import Outcome, Verdict
from benchmark.gate.wording import describe_requirement, headline, printable


def render(verdict: Verdict) -> Group:
    colour = "green" if verdict.outcome == Outcome.PASS else "red"
    return Group(Text(printable(headline(verdict)), f"bold {colour}"), *_parts(verdict))


def _parts(verdict: Verdict) -> Iterator[RenderableType]:
    if verdict.problems:
        yield _bullets(verdict.problems)
    if requirements := verdict.missed or (not verdict.problems and verdict.requirements):
        yield _bullets(list(map(describe_requirement, requirements)))
    moved = [change for change in verdict.having("steady") if change.change]
    sections = {
        "Regressed": _largest_first(verdict.having("regressed")),
        "Improved": _largest_first(verdict.having("improved")),
        "Nearest to its limit": _largest_first(moved)[:1],
    }
    for title, changes in sections.items():
        if changes:
            yield from (Text(), _grid(title, changes))
    unmeasured = dict.fromkeys((c.measure, c.victim) for c in verdict.having("unmeasured"))
    notes = [*verdict.notes, *(f"Not measured: {name} of {victim}." for name, victim in unmeasured)]
    if notes:
        yield from (Text(), _bullets(notes))


def _largest_first(changes: Sequence[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: change.limit / abs(change.change))


def _grid(title: str, changes: Sequence[Change]) -> Table:
    figures = (Column(name, justify="right", no_wrap=True) for name in ("Was", "Now", "Change"))
    grid = Table(
        Column(title, overflow="fold"),
        Column("Measure", no_wrap=True),
        *figures,
        Column("Limit", justify="right", no_wrap=True),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for c in changes:
        digits = 1 if c.unit == "%" else 2
        was, now, limit = (f"{value:.{digits}f}" for value in (c.baseline, c.run, c.limit))
        grid.add_row(
            Text(printable(c.subject)), c.measure, was, now, f"{c.change:+.{digits}f}", limit
        )
    return grid


def _bullets(lines: Sequence[str]) -> Table:
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        grid.add_row("·", Text(printable(line)))
    return grid
