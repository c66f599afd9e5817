"""Every row's crafted images as PNGs, laid out for `benchmark score` and for TransferAttack."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from torch import Tensor

from benchmark.data.photos import png
from benchmark.data.png_names import png_names
from benchmark.data.tables import UNKNOWN
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically
from benchmark.runner.output.export import CLEAN, class_headers, write_settings
from benchmark.runner.pairs import NO_LABEL, Pair
from benchmark.runner.plan import Plan, PlannedRow

MAX_NAME_BYTES = 200


def check_empty(folder: Path) -> None:
    check_writable(folder)
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise BenchmarkError(f"{folder} isn't empty. Remove it, or choose another --export.")


def export_rows(plan: Plan, folder: Path) -> None:
    pairs, shards = plan.selection.pairs, plan.selection.shards
    files = _file_names(pairs)
    _write(folder / CLEAN / "images", files, (shard.pixels() for shard in shards))
    rows = [row for row in plan.rows if row.images]
    names = _unique([*map(_folder_name, rows)])
    for name, row in zip(names, rows, strict=True):
        _write(folder / name, files, (plan.context.store.pixels(unit.key) for unit in row.images))
        write_settings(folder / name, plan, row)

    table = io.StringIO()
    lines = csv.writer(table, lineterminator="\n")
    columns = 3 if plan.protocol.goal == "targeted" else 2
    lines.writerow(["filename", *class_headers(plan, "label", "targeted_label")][:columns])
    for file, pair in zip(files, pairs, strict=True):
        # With ./ in front, no spreadsheet takes a name for a formula.
        label = UNKNOWN if pair.label == NO_LABEL else pair.label
        lines.writerow([f"./{file}", label, pair.target][:columns])
    write_atomically(folder / CLEAN / "labels.csv", table.getvalue())


def _folder_name(row: PlannedRow) -> str:
    """Return a name that isn't hidden, or too long for a file system."""
    name = re.sub(r"[^\w.=,@-]+", "_", f"{row.attack.name}-{row.surrogate}").lstrip("._-")
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def _file_names(pairs: Sequence[Pair]) -> list[str]:
    """Return a name without folders for each pair. It has the target if the image has several."""
    pngs = png_names(list(dict.fromkeys(pair.photo.name for pair in pairs)))
    uses = Counter(pair.photo.name for pair in pairs)
    stems = []
    for pair in pairs:
        stem = pngs[pair.photo.name].removesuffix(".png").replace("/", "-")
        stems.append(stem if uses[pair.photo.name] == 1 else f"{stem}-to-{pair.target}")
    return [f"{stem}.png" for stem in _unique(stems)]


def _unique(names: list[str]) -> list[str]:
    """If any two are the same to a file system that ignores case, number them all."""
    if len({name.casefold() for name in names}) == len(names):
        return names
    return [f"{index}-{name}" for index, name in enumerate(names)]


def _write(folder: Path, files: list[str], shards: Iterable[Tensor]) -> None:
    images = (image for shard in shards for image in shard)
    for file, image in zip(files, images, strict=True):
        write_atomically(folder / file, png(image))
