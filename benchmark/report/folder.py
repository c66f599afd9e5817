"""Reports as files, and a run's folder: the run itself, and its reports."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmark.analysis.run import (
    CHECK_JSON,
    CHECK_XML,
    COMPRESSED,
    GALLERY,
    MANIFEST,
    PREDICTIONS,
    SERIES,
    Run,
)
from benchmark.errors import BenchmarkError, Damaged
from benchmark.files import check_writable, finish_replacing, replacing, write_atomically
from benchmark.report import bibtex, csv, html, latex, markdown
from benchmark.report.document import Report
from benchmark.report.figures.chart import MARK
from benchmark.report.page import PAGE_MARK

FORMATS: dict[str, Callable[[Report], str]] = {
    "html": html.render,
    "md": markdown.render,
    "csv": csv.render,
    "tex": latex.render,
    "bib": bibtex.render,
}
SUMMARY = "summary.csv"
REPORTS = {
    "report.html": "html",
    "report.md": "md",
    SUMMARY: "csv",
    "table.tex": "tex",
    "table.bib": "bib",
}


def check_replaceable(folder: Path, is_series: bool = False) -> None:
    """Refuse a folder that holds files, unless they are an earlier run, or an earlier series."""
    check_writable(folder)
    finish_replacing(folder)
    index, ours = (SERIES, rb'^\s*\[\s*"eps\d+-seed') if is_series else (MANIFEST, b'"protocol"')
    if (folder / index).is_file() and re.search(ours, (folder / index).read_bytes()):
        return
    charts = _charts(folder / "report.md").name
    for name in (MANIFEST, PREDICTIONS, GALLERY, *REPORTS, charts, SERIES):
        if (folder / name).exists():
            raise BenchmarkError(f"{folder / name} would be overwritten. Choose another --out.")


def open_runs(folder: Path) -> list[Run]:
    """Return the run in a folder, or all the runs of a series."""
    finish_replacing(folder)
    return [Run.open(folder / name) for name in _subfolders(folder)] or [Run.open(folder)]


def publish(run: Run, folder: Path) -> Report:
    """Write a run and its reports. An earlier run there is replaced whole, or not at all."""
    with replacing(folder, _earlier_files(folder)) as new:
        run.save(new)
        return _write_reports([run], new)


def publish_series(runs: dict[str, Run], folder: Path) -> Report:
    """Write each run in a subfolder, and their joint reports, in place of any earlier series."""
    earlier = _subfolders(folder)
    obsolete = [f"{name}/{file}" for name in earlier for file in _earlier_files(folder / name)]
    with replacing(folder, [*obsolete, *_old_parts(folder / "report.md")]) as new:
        for name, run in runs.items():
            run.save(new / name)
            _write_reports([run], new / name)
        write_atomically(new / SERIES, json.dumps(list(runs)))
        report = _write_reports(list(runs.values()), new)
    for name in set(earlier) - runs.keys():
        for emptied in _charts(folder / name / "report.md"), folder / name:
            with suppress(OSError):  # It stays if the user has put a file in it.
                emptied.rmdir()
    return report


def _subfolders(folder: Path) -> list[str]:
    if not (folder / SERIES).is_file():
        return []
    try:
        return [Path(name).name for name in json.loads((folder / SERIES).read_bytes())]
    except (ValueError, TypeError) as error:
        raise Damaged(folder / SERIES) from error


def _earlier_files(folder: Path) -> list[str]:
    own = [MANIFEST, PREDICTIONS, COMPRESSED, GALLERY, CHECK_JSON, CHECK_XML, *REPORTS]
    return [*(own if (folder / MANIFEST).exists() else []), *_old_parts(folder / "report.md")]


def _write_reports(runs: list[Run], folder: Path) -> Report:
    report = Report(runs)
    for name, kind in REPORTS.items():
        _render(report, kind, folder / name)
    return report


def write(report: Report, kind: str, path: Path) -> None:
    with replacing(path.parent, _old_parts(path, kind)) as new:
        _render(report, kind, new / path.name)


def _render(report: Report, kind: str, path: Path) -> None:
    """Write one format. `index.md` has `index-charts/` and `index-pages/` beside it."""
    charts, pages = _charts(path), _pages(path)
    _, others = report.pages(split=True)
    if kind == "html":
        write_atomically(path, html.render(report, pages.name))
        for key, page in others.items():
            write_atomically(pages / f"{key}.html", html.render_page(report, page, path.name))
    elif kind == "md":
        for name, chart in report.chart_files.items():
            write_atomically(charts / f"{name}.svg", chart.svg)
            write_atomically(charts / f"{name}.pdf", chart.pdf)
        write_atomically(path, markdown.render(report, charts.name, pages.name))
        for key, page in others.items():
            text = markdown.render_page(report, page, path.name, charts.name)
            write_atomically(pages / f"{key}.md", text)
    else:
        write_atomically(path, FORMATS[kind](report))


def _old_parts(path: Path, kind: str = "md") -> list[str]:
    """Return the charts and pages of an earlier report at `path`, and none of the user's files."""
    charts = _charts(path).glob("*.*") if kind == "md" else ()
    ours = [file for file in charts if file.is_file() and MARK.encode() in file.read_bytes()]
    ours += (f for f in _pages(path).glob(f"*.{kind}") if PAGE_MARK.encode() in f.read_bytes())
    return [str(file.relative_to(path.parent)) for file in ours]


def _charts(path: Path) -> Path:
    return path.with_name(f"{path.stem}-charts")


def _pages(path: Path) -> Path:
    return path.with_name(f"{path.stem}-pages")
