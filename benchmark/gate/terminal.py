"""A result for the terminal: what moved, the worst first, in 80 columns."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from benchmark.gate.changes import Change
from benchmark.gate.result import CheckResult, ExitStatus
from benchmark.gate.wording import describe_requirement, headline, printable


def render(result: CheckResult) -> Group:
    colour = "green" if result.outcome == ExitStatus.PASS else "red"
    return Group(Text(printable(headline(result)), f"bold {colour}"), *_parts(result))


def _parts(result: CheckResult) -> Iterator[RenderableType]:
    if result.problems:
        yield _bullets(result.problems)
    if requirements := result.missed or (not result.problems and result.requirements):
        yield _bullets(list(map(describe_requirement, requirements)))
    moved = [change for change in result.having("steady") if change.change]
    sections = {
        "Regressed": _largest_first(result.having("regressed")),
        "Improved": _largest_first(result.having("improved")),
        "Nearest to its limit": _largest_first(moved)[:1],
    }
    for title, changes in sections.items():
        if changes:
            yield from (Text(), _grid(title, changes))
    unmeasured = dict.fromkeys((c.measure, c.victim) for c in result.having("unmeasured"))
    notes = [*result.notes, *(f"Not measured: {name} of {victim}." for name, victim in unmeasured)]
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
            Text(printable(c.location)), c.measure, was, now, f"{c.change:+.{digits}f}", limit
        )
    return grid


def _bullets(lines: Sequence[str]) -> Table:
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        grid.add_row("·", Text(printable(line)))
    return grid
