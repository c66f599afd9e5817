"""Writing a file whole or not at all, and naming contents by their hash."""

import hashlib
import json
import os
import uuid
from pathlib import Path

from benchmark.errors import BenchmarkError


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader, or the next run after a kill, finds the old file or the new one, never half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Refuse now a folder that couldn't be written after hours of work. Creates nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise BenchmarkError(
            f"Can't write in {folder}: {existing} isn't a writable folder. Choose another."
        )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """The SHA-256 of any JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def seed_of(*values: object) -> int:
    """A random seed that belongs to these values alone."""
    return int(digest(*values)[:15], 16)
