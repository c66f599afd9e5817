"""Label tables: the NIPS 2017 `images.csv`, and `labels.csv` with a file and a label a row."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmark.data.classes import is_index
from benchmark.data.photos import Photo
from benchmark.errors import BenchmarkError

HEADERS = {
    "file": ("imageid", "file", "filename", "image", "path"),
    "label": ("truelabel", "label", "class", "labelindex"),
    "target": ("targetclass", "target", "targetedlabel", "targetlabel", "targetindex"),
}
UNKNOWN = "?"
"""The label of a photo that has none. An empty cell is probably a mistake, and is refused."""
COUNTED_FROM_ONE = ("truelabel", "targetclass")
"""With an `ImageId` column, these are NIPS 2017's, whose classes count from 1."""

FindClass = Callable[[str], int]


class Entry(NamedTuple):
    header: str
    text: str


def read_table(table: Path, files: Sequence[str], find: FindClass) -> list[Photo]:
    """Return the table's photos in order. `files` are its folder's images, and each needs a row."""
    known = spellings(files)
    photos: dict[str, Photo] = {}
    for line, row in _rows(table):
        try:
            name = _find_file(row["file"].text, known)
            if name in photos:
                raise BenchmarkError(f"'{name}' is listed twice. Remove one of its rows.")
            nips = row["file"].header == "imageid"
            aimed = "target" in row and row["target"].text
            target = _class(row["target"], nips, find) if aimed else None
            label = None if row["label"].text == UNKNOWN else _class(row["label"], nips, find)
            photos[name] = Photo(table.parent, name, label, target)
        except BenchmarkError as error:
            raise BenchmarkError(f"{table}, line {line}: {error}") from None
    if unlisted := [name for name in files if name not in photos]:
        raise BenchmarkError(
            f"{table} has no row for '{unlisted[0]}' ({len(unlisted)} such images). "
            "Add the rows, or move the images out of the folder."
        )
    return list(photos.values())


def _rows(table: Path) -> Iterator[tuple[int, dict[str, Entry]]]:
    """Return the rows below the header, which is the first line with file and label columns."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BenchmarkError(f"{table} isn't UTF-8. Save it as 'CSV UTF-8'.") from None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            columns = next(filter(None, (_columns(table, row) for row in reader)), None)
            if columns is None:
                continue
            for row in reader:
                cells = defaultdict(str, enumerate(cell.strip() for cell in row))
                if any(cells.values()):
                    found = {role: Entry(name, cells[at]) for role, (name, at) in columns.items()}
                    yield reader.line_num, found
        except csv.Error as error:
            raise BenchmarkError(f"{table} isn't valid CSV ({error}). Export it again.") from None
        return
    raise BenchmarkError(f"{table} has no header. Begin it with the line 'file,label'.")


def _columns(table: Path, row: list[str]) -> dict[str, tuple[str, int]] | None:
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in row]
    columns = {
        role: (name, names.index(name))
        for role, known in HEADERS.items()
        if (name := next((name for name in known if name in names), None))
    }
    if not {"file", "label"} <= columns.keys():
        return None
    if twice := [name for name, _ in columns.values() if names.count(name) > 1]:
        raise BenchmarkError(f"{table} has two '{twice[0]}' columns. Remove one.")
    return columns


def spellings(files: Sequence[str]) -> dict[str, set[str]]:
    """A row may name a file by its path, its name, or its name without the suffix."""
    found = defaultdict(set)
    for file in files:
        path = PurePosixPath(normal(file))
        for spelling in (path.name, path.stem, str(path.with_suffix(""))):
            found[spelling].add(file)
    return dict(found) | {normal(file): {file} for file in files}


def _find_file(text: str, known: dict[str, set[str]]) -> str:
    matches = sorted(known.get(normal(text), ()))
    if not matches:
        raise BenchmarkError(f"there is no image '{text}'. Add it, or remove its row.")
    if len(matches) > 1:
        raise BenchmarkError(f"'{text}' could be {' or '.join(matches)}. Give its whole path.")
    return matches[0]


def normal(name: str) -> str:
    # macOS stores accents decomposed, and Windows writes backslashes.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _class(cell: Entry, nips: bool, find: FindClass) -> int:
    # Spreadsheets save 62 as 62.0. But 1.000 may be a thousand, so it is left to be refused.
    text = re.sub(r"^([0-9]+)\.00?$", r"\1", cell.text)
    if not text:
        raise BenchmarkError("the label is empty. Fill it in.")
    if cell.header.endswith("index"):
        if not is_index(text):
            raise BenchmarkError(f"'{text}' isn't an index. For names, call the column 'label'.")
        return int(text)
    index = find(text) - (nips and cell.header in COUNTED_FROM_ONE and text.isdigit())
    if index < 0:
        raise BenchmarkError("NIPS labels start at 1. For labels from 0, name the column 'label'.")
    return index
