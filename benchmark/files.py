"""Writing files and folders atomically, and hashing."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.errors import BenchmarkError

REPLACEMENT = ".replacement"
"""The subfolder in which a complete set of new files waits to be moved into place."""
OBSOLETE = ".obsolete"
"""A file in that subfolder, which lists the old files to delete."""


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that a reader finds the old content or the new, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:  # The error for a full disk doesn't name the file.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing(folder: Path, obsolete: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. Its files then replace those in `folder`, either all or none.

    The `obsolete` files are removed in the same step, and any others are left alone.
    """
    finish_replacing(folder)
    partial = folder / f".{uuid.uuid4().hex}.partial"
    partial.mkdir(parents=True)
    try:
        yield partial
        gone = [name for name in obsolete if not (partial / name).exists()]
        write_atomically(partial / OBSOLETE, json.dumps(gone))
        partial.rename(folder / REPLACEMENT)  # From here on, the new files count.
    except OSError as error:
        raise BenchmarkError(
            f"Can't write in {folder} ({error.strerror}), so it is left as it was. Make room or "
            "choose another --out, and run again: finished work is kept."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Move the new files into place. If this is interrupted, the next caller finishes it."""
    new = folder / REPLACEMENT
    if (new / OBSOLETE).exists():
        for name in json.loads((new / OBSOLETE).read_bytes()):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        (new / OBSOLETE).unlink()
    for file in [path for path in new.rglob("*") if path.is_file()]:
        place = folder / file.relative_to(new)
        place.parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)
    shutil.rmtree(new, ignore_errors=True)


def check_writable(folder: Path) -> None:
    """Raise an error if a folder couldn't be written, before any long work. Creates nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise BenchmarkError(
            f"Can't write in {folder}: {existing} isn't a writable folder. Choose another."
        )


def require_utf8(text: str) -> None:
    """Refuse a name in another encoding, such as Latin-1, which a run couldn't record."""
    shown = os.fsencode(text).decode(errors="backslashreplace")
    if shown != text:
        raise BenchmarkError(f"The name '{shown}' isn't UTF-8. Rename it.")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """Return the SHA-256 of any JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def seed_of(*values: object) -> int:
    """Return a random seed that depends only on these values."""
    return int(digest(*values)[:15], 16)
