"""A row's images as files, laid out so that `benchmark score` reads them back."""

import csv
import io
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmark.data.classes import is_index
from benchmark.data.photos import png
from benchmark.data.tables import UNKNOWN
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import Layer, read_experiment
from benchmark.files import check_writable, write_atomically
from benchmark.runner.output.attacked_photos import AttackedPhoto, attacked_photos
from benchmark.runner.output.before_after import before_and_after
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.plan import Plan, PlannedRow

FOLDERS = ADVERSARIAL, CLEAN, COMPARISON = "adversarial", "clean", "before-and-after"
SETTINGS = "settings.toml"
"""The file beside crafted images that tells `score` their ε, and whether to resize them."""


def check_free(folder: Path) -> None:
    check_writable(folder)
    for name in FOLDERS:
        if (folder / name).exists():
            raise BenchmarkError(f"{folder / name} exists. Remove it, or choose another --out.")


def write_settings(folder: Path, plan: Plan, row: PlannedRow) -> None:
    eps = plan.protocol.eps if row.attack.instance.bounded else 255
    resize = "" if plan.protocol.resize else "resize = false\n"
    write_atomically(folder / SETTINGS, f"eps = {eps}\n{resize}")


def read_settings(folder: Path) -> Layer:
    """Other settings are ignored, since another tool may have written the file."""
    path = folder / SETTINGS
    layer = read_experiment(str(path)).layer if path.is_file() else {}
    return {name: layer[name] for name in layer.keys() & {"eps", "resize"}}


def class_headers(plan: Plan, *usual: str) -> Sequence[str]:
    """Return the headers of label and target. A class named `5` must not be taken for index 5."""
    return ("label_index", "target_index") if any(map(is_index, plan.protocol.classes)) else usual


def export(plan: Plan, row: PlannedRow, folder: Path) -> Iterator[AttackedPhoto]:
    """Yield each photo as it is written. The folders get their names once they are complete."""
    folder, final = folder / ".unfinished", folder
    shutil.rmtree(folder, ignore_errors=True)
    table = io.StringIO()
    lines = csv.writer(table, lineterminator="\n")
    lines.writerow(["file", *class_headers(plan, "label", "target")])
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
    write_settings(folder / ADVERSARIAL, plan, row)
    for name in FOLDERS:
        (folder / name).rename(final / name)
    folder.rmdir()
