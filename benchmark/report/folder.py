"""Reports as files, and a run's folder: the run itself, and its reports."""

from collections.abc import Callable
from pathlib import Path

from benchmark.analysis.run import CHECK_JSON, CHECK_XML, GALLERY, MANIFEST, PREDICTIONS, Run
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically
from benchmark.report import csv, html, latex, markdown
from benchmark.report.document import Report
from benchmark.report.table import Table

FORMATS: dict[str, Callable[[Report], str]] = {
    "html": html.render,
    "md": markdown.render,
    "csv": csv.render,
    "tex": latex.render,
}
SUMMARY = "summary.csv"
REPORTS = {"report.html": "html", "report.md": "md", SUMMARY: "csv", "table.tex": "tex"}
OUR_CHART = b'class="benchmark-chart"'


def check_replaceable(folder: Path) -> None:
    """A new run may replace an earlier one, and nothing else."""
    check_writable(folder)
    manifest = folder / MANIFEST
    if manifest.is_file() and b'"protocol"' in manifest.read_bytes():
        return
    for name in (MANIFEST, PREDICTIONS, GALLERY, *REPORTS, _charts(folder / "report.md").name):
        if (folder / name).exists():
            raise BenchmarkError(f"{folder / name} would be overwritten. Choose another --out.")


def publish(run: Run, folder: Path) -> Table:
    for name in (CHECK_JSON, CHECK_XML) if (folder / MANIFEST).exists() else ():
        (folder / name).unlink(missing_ok=True)
    run.save(folder)
    report = Report([run])
    for name, kind in REPORTS.items():
        write(report, kind, folder / name)
    (section,) = report.sections.values()
    return section.table


def write(report: Report, kind: str, path: Path) -> None:
    """Markdown can't hold charts, so `index.md` has them beside it, in `index-charts/`."""
    if kind != "md":
        write_atomically(path, FORMATS[kind](report))
        return
    charts = _charts(path)
    for old in charts.glob("*.svg"):
        if old.name not in report.chart_files and OUR_CHART in old.read_bytes():
            old.unlink()
    for name, chart in report.chart_files.items():
        write_atomically(charts / name, chart.svg)
    write_atomically(path, markdown.render(report, charts.name))


def _charts(path: Path) -> Path:
    return path.with_name(f"{path.stem}-charts")
