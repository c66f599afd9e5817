"""A report as Markdown. It holds no photos, and shows charts from files beside it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from benchmark.report import series
from benchmark.report.document import Report
from benchmark.report.figures.chart import Chart
from benchmark.report.page import PAGE_MARK, Page
from benchmark.report.plain_tables import PlainTable
from benchmark.report.section import Section
from benchmark.report.table import Grid, TableCell
from benchmark.report.text.captions import ROBUSTNESS_CAVEAT
from benchmark.report.text.claims import VERDICT_RULE, Evidence, Judgement, Scorecard
from benchmark.report.text.references import lfaa_paper


def render(report: Report, charts: str | None = None, pages: str | None = None) -> str:
    """Return the front page. `charts` and `pages` are the folders of those, if they are written."""
    front, others = report.pages(split=pages is not None)
    links = _links(report, charts)
    paragraphs = [f"# {_escape(report.title)}", *_summary(report, links)]
    for comparison in report.comparisons:
        paragraphs.append(f"## {series.TITLE}")
        paragraphs += [part for table in comparison.tables for part in _plain_table(table)]
        paragraphs += [_list(comparison.notes), *_pictures(comparison.charts, links)]
    if report.scorecard:
        paragraphs += [*_claims(report.scorecard), *_differences(report)]
    for section in front.sections:
        title = "Results" if section.title == report.title else section.title
        paragraphs += [f"## {_escape(title)}", *_section(report, front, section, links)]
    for owners, notes in front.shared_notes.items():
        paragraphs += [f"## Notes on {_escape(owners)}", _list(notes)]
    if others:
        titles = {
            quote(f"{pages}/{key}.md"): page.sections[0].title for key, page in others.items()
        }
        paragraphs.append("## Other studies")
        paragraphs.append("\n".join(f"- [{_escape(t)}]({link})" for link, t in titles.items()))
    return _document(paragraphs)


def render_page(report: Report, page: Page, front: str, charts: str) -> str:
    """Return another page. The file `front` and the folder `charts` are in the folder above."""
    [section], links = page.sections, _links(report, f"../{charts}")
    start = f"<!-- {PAGE_MARK} -->", f"[LFAA benchmark](../{quote(front)})"
    body = _section(report, page, section, links)
    found = _list(report.findings_of(section))
    return _document([*start, f"# {_escape(section.title)}", found, *body])


def _document(paragraphs: list[str]) -> str:
    return "\n\n".join([*filter(None, paragraphs), ROBUSTNESS_CAVEAT]) + "\n"


def _links(report: Report, charts: str | None) -> dict[Chart, str]:
    files = report.chart_files.items() if charts else ()
    return {chart: quote(f"{charts}/{name}.svg") for name, chart in files}


def _summary(report: Report, links: dict[Chart, str]) -> Iterator[str]:
    if report.scorecard:
        paper = lfaa_paper()
        yield f"This report repeats [{paper['title']}]({paper['url']}) ({paper['cited']})."
    yield _list(report.findings)
    yield from _pictures([report.main_chart] if report.main_chart else [], links)
    main, others = (
        "\n".join(f"- **{_escape(title)}.** {_escape(line)}" for title, line in lines.items())
        for lines in report.glossary
    )
    yield main
    yield others and f"<details><summary>More attacks</summary>\n\n{others}\n\n</details>"


def _claims(scorecard: Scorecard) -> Iterator[str]:
    yield from ("## The paper's claims", VERDICT_RULE)
    yield _table(["Claim", "Verdict", "Evidence"], map(_judgement, scorecard.judgements), labels=3)
    if scorecard.not_run:
        yield "Not run:"
        yield _list(f"{claim.statement} ({claim.source})" for claim in scorecard.not_run)


def _judgement(judgement: Judgement) -> list[str]:
    claim, verdict = judgement.claim, f"**{_escape(judgement.words)}.** {judgement.size}".strip()
    evidence = "<br><br>".join(map(_evidence, judgement.evidence))
    if not evidence:
        evidence = f"{judgement.why_no_evidence} *Paper, quoted: {_escape(claim.quoted)}.*"
    return [f"{_escape(claim.statement)} ({claim.source})", verdict, evidence]


def _evidence(evidence: Evidence) -> str:
    stand_in = f"Stand-in ({_escape(evidence.stand_in)}). " if evidence.stand_in else ""
    return (
        f"{stand_in}{_escape(evidence.rates)}. Lead: **{evidence.result}**. "
        f"*Paper, quoted: {_escape(evidence.quoted)}.*<br><sub>{_escape(evidence.basis)}</sub>"
    )


def _differences(report: Report) -> Iterator[str]:
    rows = (
        [
            f"**{difference.topic}**",
            _escape(difference.paper),
            "<br>".join(
                f"*{_escape(who)}:* {_escape(what)}" if who else _escape(what)
                for who, what in difference.ours
            ),
        ]
        for difference in report.differences
    )
    yield "## How this differs from the paper"
    yield _table(["", "The paper", "Here"], rows, labels=3)
    yield _escape(report.weak_baselines)


def _section(
    report: Report, page: Page, section: Section, links: dict[Chart, str]
) -> Iterator[str]:
    table = section.table
    yield "\n".join(map(_escape, table.setup))
    for plain in table.rankings:
        yield from _plain_table(plain)
    for grid in table.grids:
        yield from _grid(grid, table.quoted_as)
    for plain in table.plain_tables:
        yield from _plain_table(plain)
    yield _list(page.notes(section))
    yield from _pictures([c for c in section.charts if c is not report.main_chart], links)
    target_grid, target_charts = section.by_target
    if target_grid or _pictures(target_charts, links):
        yield "### Success by target"
        yield from _grid(target_grid, quoted_as="") if target_grid else ()
        yield from _pictures(target_charts, links)
    if curves := _pictures(section.curves, links):
        yield from ("### Learning curves", *curves)
    yield from ("### To repeat this run", _code_block(section.command))
    yield "<details><summary>Protocol, hashes and versions</summary>"
    for title, facts in section.provenance.items():
        yield from (f"**{title}**", _list(f"{term}: {text}" for term, text in facts))
    yield "</details>"


def _pictures(charts: Sequence[Chart], links: dict[Chart, str]) -> list[str]:
    return [f"![{_escape(c.title)}]({links[c]})\n\n{_escape(c.caption)}" for c in charts if links]


def _grid(grid: Grid, quoted_as: str) -> Iterator[str]:
    if grid.title:
        yield f"### {_escape(grid.title)}"
    titles = [
        "<br>".join(_escape(part) for part in (c.title, c.variant) if part) for c in grid.columns
    ]
    for block in grid.blocks:
        rows = [["Clean accuracy", *grid.clean_accuracies]] if grid.clean_accuracies else []
        for row in block.rows:
            label = f"**{_escape(row.title)}**"
            if row.variant:
                label += f" ({_escape(row.variant)})"
            rows.append([label, *(_cell(cell, quoted_as) for cell in row.cells)])
        yield _table([_escape(block.title), *titles], rows)


def _cell(cell: TableCell, quoted_as: str) -> str:
    ours = f"**{_escape(cell.rate)}** ({cell.interval})" if cell.interval else cell.rate
    return f"{ours}<br>*{quoted_as} {cell.paper}*" if cell.paper else ours


def _plain_table(plain: PlainTable) -> Iterator[str]:
    yield f"{_escape(plain.title)}."
    rows = (list(map(_escape, row)) for row in plain.rows)
    yield _table(list(map(_escape, plain.header)), rows, plain.labels)


def _table(header: list[str], rows: Iterable[list[str]], labels: int = 1) -> str:
    """The first `labels` columns hold text and are aligned left. The rest are aligned right."""
    rule = [":--" if index < labels else "--:" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _code_block(command: str) -> str:
    """The fence must be longer than any run of backticks in the command."""
    longest = max(map(len, re.findall("`+", command)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}sh\n{command}\n{fence}"


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_escape(item)}" for item in items)


def _escape(text: str) -> str:
    """Return `text` on one line, with Markdown's special characters escaped."""
    escaped = re.sub(r"([\\`*_\[\]<>|~&$#])", r"\\\1", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?= |$)", r"\1\\\2", escaped)  # These would start a list.
