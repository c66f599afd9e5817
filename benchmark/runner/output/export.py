"""A row's images as files, laid out so that `benchmark score` reads them back."""

import csv
import io
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmark.data.photos import png
from benchmark.data.tables import UNKNOWN
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically
from benchmark.runner.output.attacked_photos import AttackedPhoto, attacked_photos
from benchmark.runner.output.before_after import before_and_after
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.plan import Plan, PlannedRow

FOLDERS = ADVERSARIAL, CLEAN, COMPARISON = "adversarial", "clean", "before-and-after"
SETTINGS = "settings.toml"
"""The file beside crafted images that gives `score` their ε."""


def check_free(folder: Path) -> None:
    check_writable(folder)
    for name in FOLDERS:
        if (folder / name).exists():
            raise BenchmarkError(f"{folder / name} exists. Remove it, or choose another --out.")


def write_settings(folder: Path, plan: Plan) -> None:
    write_atomically(folder / SETTINGS, f"eps = {plan.protocol.eps}\n")


def export(plan: Plan, row: PlannedRow, folder: Path) -> Iterator[AttackedPhoto]:
    """Yield each photo as it is written. The folders get their names once they are complete."""
    folder, final = folder / ".unfinished", folder
    shutil.rmtree(folder, ignore_errors=True)
    table = io.StringIO()
    lines = csv.writer(table, lineterminator="\n")
    lines.writerow(["file", "label", "target"])
    for photo in attacked_photos(plan, row):
        write_atomically(folder / ADVERSARIAL / photo.file, png(photo.crafted))
        write_atomically(folder / CLEAN / photo.file, png(photo.clean))
        write_atomically(folder / COMPARISON / photo.file, png(before_and_after(photo)))
        label = UNKNOWN if photo.pair.label == NO_LABEL else photo.pair.label
        # With ./ in front, no spreadsheet takes a name for a formula.
        target = photo.pair.target if plan.protocol.goal == "targeted" else ""
        lines.writerow([f"./{photo.file}", label, target])
        yield photo
    write_atomically(folder / CLEAN / "labels.csv", table.getvalue())
    write_settings(folder / ADVERSARIAL, plan)
    for name in FOLDERS:
        (folder / name).rename(final / name)
    folder.rmdir()
