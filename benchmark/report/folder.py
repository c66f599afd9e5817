"""Reports as files, and a run's folder: the run itself, and its reports."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmark.analysis.run import (
    CHECK_JSON,
    CHECK_XML,
    GALLERY,
    MANIFEST,
    PREDICTIONS,
    SERIES,
    Run,
)
from benchmark.errors import BenchmarkError, Damaged
from benchmark.files import check_writable, finish_replacing, replacing, write_atomically
from benchmark.report import csv, html, latex, markdown
from benchmark.report.document import Report

FORMATS: dict[str, Callable[[Report], str]] = {
    "html": html.render,
    "md": markdown.render,
    "csv": csv.render,
    "tex": latex.render,
}
SUMMARY = "summary.csv"
REPORTS = {"report.html": "html", "report.md": "md", SUMMARY: "csv", "table.tex": "tex"}
OUR_CHART = b'class="benchmark-chart"'


def check_replaceable(folder: Path, is_series: bool = False) -> None:
    """Refuse a folder that holds files, unless they are an earlier run, or an earlier series."""
    check_writable(folder)
    finish_replacing(folder)
    manifest = folder / MANIFEST
    is_run = manifest.is_file() and b'"protocol"' in manifest.read_bytes()
    if (folder / SERIES).is_file() if is_series else is_run:
        return
    for name in (MANIFEST, PREDICTIONS, GALLERY, *REPORTS, _charts(folder / "report.md").name):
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
    with replacing(folder, [*obsolete, *_old_charts(folder / "report.md")]) as new:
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
    own = [MANIFEST, PREDICTIONS, GALLERY, CHECK_JSON, CHECK_XML, *REPORTS]
    return [*(own if (folder / MANIFEST).exists() else []), *_old_charts(folder / "report.md")]


def _write_reports(runs: list[Run], folder: Path) -> Report:
    report = Report(runs)
    for name, kind in REPORTS.items():
        _render(report, kind, folder / name)
    return report


def write(report: Report, kind: str, path: Path) -> None:
    with replacing(path.parent, _old_charts(path) if kind == "md" else ()) as new:
        _render(report, kind, new / path.name)


def _render(report: Report, kind: str, path: Path) -> None:
    """Write one format. `index.md` has its charts beside it, in `index-charts/`."""
    if kind != "md":
        write_atomically(path, FORMATS[kind](report))
        return
    charts = _charts(path)
    for name, chart in report.chart_files.items():
        write_atomically(charts / name, chart.svg)
    write_atomically(path, markdown.render(report, charts.name))


def _old_charts(path: Path) -> list[str]:
    ours = (file for file in _charts(path).glob("*.svg") if OUR_CHART in file.read_bytes())
    return [str(file.relative_to(path.parent)) for file in ours]


def _charts(path: Path) -> Path:
    return path.with_name(f"{path.stem}-charts")
