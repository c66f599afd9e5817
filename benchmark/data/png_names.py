"""Naming the PNG that is crafted from a photo, and finding that PNG again."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from benchmark.data.tables import normal, spellings
from benchmark.errors import BenchmarkError


def png_names(names: Sequence[str]) -> dict[str, str]:
    """`a.jpg` becomes `a.png`, or `a.jpg.png` if there is also an `a.png`."""
    stems = {name: str(PurePosixPath(name).with_suffix("")) for name in names}
    count = Counter(stem.casefold() for stem in stems.values())
    count.update(name.casefold() for name in names)
    return {n: f"{stem if count[stem.casefold()] == 1 else n}.png" for n, stem in stems.items()}


def match_pngs(names: Sequence[str], folder: Path, files: Sequence[str]) -> dict[str, str]:
    """Find each clean photo's PNG in `folder`: by its path, or else by its file name."""
    if len(set(names)) < len(names):
        raise BenchmarkError("A given image has one target. Use another assignment than 'all'.")
    known, pngs = spellings(files), {}
    for name, png in png_names(names).items():
        path = PurePosixPath(normal(name))
        options = normal(png), str(path), str(path.with_suffix("")), path.name, path.stem
        matches = next((known[option] for option in options if option in known), set())
        if len(matches) != 1:
            raise BenchmarkError(
                f"{folder} has {len(matches) or 'no'} images named like {name}. Give it one, or "
                "choose the clean images that were attacked with --images."
            )
        (pngs[name],) = matches
    if shared := [file for file, uses in Counter(pngs.values()).items() if uses > 1]:
        raise BenchmarkError(f"{folder / shared[0]} fits several clean images. Keep their folders.")
    return pngs
