"""A report as Markdown. It holds no photos, and shows charts from files beside it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from benchmark.report.document import Report, Section
from benchmark.report.figures.svg import Chart
from benchmark.report.plain_tables import PlainTable
from benchmark.report.table import Grid, TableCell
from benchmark.report.text.captions import NO_PROOF
from benchmark.report.text.claims import METHOD, VERDICTS, Evidence, Judgement, Scorecard


def render(report: Report, charts: str | None = None) -> str:
    """`charts` is the folder that holds the report's `chart_files`, if they are written."""
    files = report.chart_files.items() if charts else ()
    links = {chart: quote(f"{charts}/{name}") for name, chart in files}
    paragraphs = [f"# {_text(report.title)}", NO_PROOF]
    if report.scorecard:
        paragraphs += [*_claims(report.scorecard), *_differences(report)]
    for section in report.sections.values():
        title = "Results" if section.title == report.title else section.title
        paragraphs += [f"## {_text(title)}", *_section(section, links)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _claims(scorecard: Scorecard) -> Iterator[str]:
    tally = "; ".join(f"{VERDICTS[verdict].lower()}: {n}" for verdict, n in scorecard.tally.items())
    yield from ("## The paper's claims", f"{tally.capitalize()}.", METHOD)
    yield _table(["Claim", "Verdict", "Evidence"], map(_judgement, scorecard.judgements), labels=3)
    if scorecard.not_run:
        yield "Not measured, as no run here is of their experiment:"
        yield _list(f"{claim.statement} ({claim.source})" for claim in scorecard.not_run)


def _judgement(judgement: Judgement) -> list[str]:
    claim, verdict = judgement.claim, f"**{VERDICTS[judgement.verdict]}**"
    if judgement.stand_in is not None:
        verdict += f"<br>Stand-in: {VERDICTS[judgement.stand_in].lower()}"
    evidence = "<br><br>".join(map(_evidence, judgement.evidence))
    gap = f"{judgement.gap} *Paper, quoted: {_text(claim.quoted)}.*"
    return [f"{_text(claim.statement)} ({claim.source})", verdict, evidence or gap]


def _evidence(evidence: Evidence) -> str:
    stand_in = f"Stand-in ({_text(evidence.stand_in)}). " if evidence.stand_in else ""
    return (
        f"{stand_in}{_text(evidence.contest)}. Lead: **{evidence.result}**. "
        f"*Paper, quoted: {_text(evidence.quoted)}.*<br><sub>{_text(evidence.basis)}</sub>"
    )


def _differences(report: Report) -> Iterator[str]:
    rows = (
        [
            f"**{difference.topic}**",
            _text(difference.paper),
            "<br>".join(
                f"*{_text(who)}:* {_text(what)}" if who else _text(what)
                for who, what in difference.ours
            ),
        ]
        for difference in report.differences
    )
    yield "## How this differs from the paper"
    yield _table(["", "The paper", "Here"], rows, labels=3)
    yield _text(report.weak_baselines)


def _section(section: Section, links: dict[Chart, str]) -> Iterator[str]:
    def pictures(charts: Sequence[Chart]) -> list[str]:
        return [f"![{_text(c.title)}]({links[c]})\n\n{_text(c.caption)}" for c in charts if links]

    table, (by_target, rankings) = section.table, section.by_target
    yield "\n".join(map(_text, table.setup))
    for grid in table.grids:
        yield from _grid(grid, table.quoted_as)
    for plain in table.plain_tables:
        yield from _plain_table(plain)
    yield _list(table.notes)
    yield from pictures(section.charts)
    if shown := [*(_grid(by_target, "") if by_target else ()), *pictures(rankings)]:
        yield from ("### Success by target", *shown)
    if curves := pictures(section.curves):
        yield from ("### Learning curves", *curves)
    command = section.manifest.command
    fence = "`" * max([2, *map(len, re.findall("`+", command))]) + "`"
    yield from ("### To repeat this run", f"{fence}sh\n{command}\n{fence}")
    yield "<details><summary>Protocol, hashes and versions</summary>"
    for title, facts in section.provenance.items():
        yield from (f"**{title}**", _list(f"{term}: {text}" for term, text in facts))
    yield "</details>"


def _grid(grid: Grid, quoted_as: str) -> Iterator[str]:
    if grid.title:
        yield f"### {_text(grid.title)}"
    titles = [
        "<br>".join(_text(part) for part in (c.title, c.variant) if part) for c in grid.columns
    ]
    for block in grid.blocks:
        rows = [["Clean accuracy", *grid.clean_accuracies]] if grid.clean_accuracies else []
        for row in block.rows:
            label = f"**{_text(row.title)}**"
            if row.variant:
                label += f" ({_text(row.variant)})"
            rows.append([label, *(_cell(cell, quoted_as) for cell in row.cells)])
        yield _table([_text(block.title), *titles], rows)


def _cell(cell: TableCell, quoted_as: str) -> str:
    ours = f"**{_text(cell.rate)}** ({cell.interval})" if cell.interval else cell.rate
    return f"{ours}<br>*{quoted_as} {cell.paper}*" if cell.paper else ours


def _plain_table(plain: PlainTable) -> Iterator[str]:
    yield f"{_text(plain.title)}."
    rows = (list(map(_text, row)) for row in plain.rows)
    yield _table(list(map(_text, plain.header)), rows, plain.labels)


def _table(header: list[str], rows: Iterable[list[str]], labels: int = 1) -> str:
    rule = [":--" if index < labels else "--:" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|~&$#])", r"\\\1", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?= |$)", r"\1\\\2", escaped)  # These would start a list.
