"""A hash of the code behind a unit, so that editing that code recomputes the unit."""

import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmark.files import digest
from benchmark.plugins import edited_since_import
from benchmark.sources import OUR_ROOT, read_sources

LIBRARIES = ("torch", "torchvision", "timm", "pillow", "numpy", "scipy")
NOT_HASHED = {
    OUR_ROOT / "benchmark" / f"{name}.py"
    for name in (
        "__init__",
        "errors",
        "data/index",
        "data/sets",
        "defenses/lookup",
        "models/catalogue",
        "models/lookup",
    )
}
"""These files only choose a unit's inputs, which its key covers anyway, or word its errors."""


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def fingerprint(file: Path | str) -> str:
    """Hash the code of a file and of its project's files that it imports, without comments."""
    sources = read_sources(Path(file).resolve(), skip=NOT_HASHED.__contains__)
    if edited_since_import(sources):
        # This process may be running older code than the files hold, so nothing can be reused.
        return uuid.uuid4().hex
    return digest(sorted(sources.values()), library_versions())
