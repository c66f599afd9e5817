"""From the name of an image set to its photos, in an order that the seed alone decides."""

import os
import random
from collections import Counter
from pathlib import Path

from platformdirs import user_cache_path

from benchmark.data import imagenet, nips2017
from benchmark.data.classes import find_class
from benchmark.data.photos import SUFFIXES, Photo
from benchmark.data.sample import sample_photos
from benchmark.data.tables import read_table
from benchmark.errors import BenchmarkError

TABLES = ("images.csv", "labels.csv")


def open_set(name: str, split: imagenet.Split, seed: int) -> list[Photo]:
    """Every photo of the set: in its table's order if it has one, and otherwise shuffled."""
    if name == "sample":
        return sample_photos()
    if name == "nips2017":
        nips2017.fetch(_nips_folder())
    path = _nips_folder() if name == "nips2017" else Path(name).expanduser()
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv"):
        return read_table(path, _image_files(path.parent))
    if not name or not path.is_dir():
        raise BenchmarkError(f"No image set '{name}'. Give sample, nips2017, or a folder.")
    folder = path if _table_in(path) else imagenet.split_folder(path, split)
    files = _image_files(folder)
    if table := _table_in(folder):
        return read_table(table, files)
    return _shuffled(
        _unlabelled(folder, files) if split == "train" else _label(folder, files), seed
    )


def pending_download(name: str) -> str | None:
    """What `open_set` would have to download first."""
    return nips2017.RELEASE.url if name == "nips2017" and not _nips_folder().is_dir() else None


def _nips_folder() -> Path:
    return user_cache_path("lfaa-benchmark") / "nips2017"


def _table_in(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in TABLES), None)


def _image_files(folder: Path) -> list[str]:
    files = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        prefix = f"{Path(parent).relative_to(folder).as_posix()}/".removeprefix("./")
        files += [prefix + n for n in names if n.lower().endswith(SUFFIXES) and n[0] != "."]
    if not files:
        raise BenchmarkError(f"{folder} holds no images. Give a folder of PNG or JPEG files.")
    return sorted(files)


def _refuse(error: OSError) -> None:
    raise BenchmarkError(
        f"Can't list {error.filename} ({error.strerror}). Fix it, or move it away."
    )


def _unlabelled(folder: Path, files: list[str]) -> list[Photo]:
    return [Photo(folder, name) for name in files]


def _label(folder: Path, files: list[str]) -> list[Photo]:
    """Labels from the layout: a folder for each class, or ImageNet's flat validation folder."""
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        if any(name.startswith(imagenet.FLAT_PREFIX) for name in files):
            return imagenet.label_flat_folder(folder, files)
        if tables := sorted(folder.glob("*.[cC][sS][vV]")):
            raise BenchmarkError(f"If {tables[0]} holds the labels, give it as --data; or move it.")
        return _unlabelled(folder, files)
    if loose:
        raise BenchmarkError(f"{folder / loose[0]} is outside the class folders. Move it into one.")
    try:
        return [Photo(folder, name, find_class(name.partition("/")[0])) for name in files]
    except BenchmarkError as error:
        raise BenchmarkError(f"The folders in {folder} must be named by class. {error}") from None


def _shuffled(photos: list[Photo], seed: int) -> list[Photo]:
    """Shuffled, then dealt by class: ImageNet's first 1000 are one of each."""
    random.Random(seed).shuffle(photos)
    dealt: Counter[int | None] = Counter()

    def turn(photo: Photo) -> int:
        dealt[photo.label] += 1
        return dealt[photo.label]

    return sorted(photos, key=turn)
