"""The image files below a folder. A large tree is listed once, and then only where it changed."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from benchmark.data.photos import SUFFIXES
from benchmark.errors import BenchmarkError
from benchmark.files import digest, write_atomically

WORTH_KEEPING = 20_000
SETTLED_NANOSECONDS = 5 * 10**9
"""A folder that changed more recently than this could change again under the same timestamp."""


class FolderContents(NamedTuple):
    modified: int
    folders: list[str]
    images: list[str]


def image_files(root: Path) -> list[str]:
    """Return sorted paths relative to `root`. Hidden files and folders are skipped."""
    index = user_cache_path("lfaa-benchmark") / "indexes" / f"{digest(str(root.resolve()))}.json"
    known = {}
    with contextlib.suppress(OSError, ValueError):  # The index is only a cache.
        known = {
            name: FolderContents(*entry) for name, entry in json.loads(index.read_bytes()).items()
        }
    contents, pending = {}, [""]
    while pending:
        prefix = pending.pop()
        contents[prefix] = _list(root / prefix, known.get(prefix))
        pending += (f"{prefix}{name}/" for name in contents[prefix].folders)
    files = sorted(prefix + name for prefix, found in contents.items() for name in found.images)
    if not files:
        raise BenchmarkError(f"{root} holds no images. Give a folder of PNG or JPEG files.")
    if len(files) >= WORTH_KEEPING and contents != known:
        with contextlib.suppress(OSError):
            write_atomically(index, json.dumps(contents))
    return files


def _list(folder: Path, known: FolderContents | None) -> FolderContents:
    try:
        modified = folder.stat().st_mtime_ns
        if known and known.modified == modified:
            return known
        entries = [e for e in os.scandir(folder) if not e.name.startswith((".", "__MACOSX"))]
        folders = [entry.name for entry in entries if entry.is_dir()]
    except OSError as error:
        raise BenchmarkError(
            f"Can't list {folder} ({error.strerror}). Fix it, or move it away."
        ) from error
    images = {e.name for e in entries if e.name.lower().endswith(SUFFIXES)} - set(folders)
    settled = time.time_ns() - modified > SETTLED_NANOSECONDS
    return FolderContents(modified if settled else -1, folders, sorted(images))
