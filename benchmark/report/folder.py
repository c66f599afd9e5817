"""A run's folder: the run itself, and its reports."""

from pathlib import Path

from benchmark.analysis.run import MANIFEST, PREDICTIONS, Run
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically
from benchmark.report import csv, html, markdown
from benchmark.report.table import Table, tabulate

FORMATS = {"html": html.render, "md": markdown.render, "csv": csv.render}
REPORTS = {"report.html": "html", "report.md": "md", "summary.csv": "csv"}


def check_replaceable(folder: Path) -> None:
    """A new run may replace an earlier one, and nothing else."""
    check_writable(folder)
    manifest = folder / MANIFEST
    if manifest.is_file() and b'"protocol"' in manifest.read_bytes():
        return
    for name in (MANIFEST, PREDICTIONS, *REPORTS):
        if (folder / name).exists():
            raise BenchmarkError(f"{folder / name} would be overwritten. Choose another --out.")


def publish(run: Run, folder: Path) -> Table:
    run.save(folder)
    table = tabulate(run)
    for name, kind in REPORTS.items():
        write_atomically(folder / name, FORMATS[kind]([table]))
    return table
