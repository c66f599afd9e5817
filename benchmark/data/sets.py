"""From the name of an image set to its photos, in an order that depends only on the seed."""

import random
from collections import Counter
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from benchmark.data import imagenet, nips2017
from benchmark.data.classes import imagenet as imagenet_classes
from benchmark.data.index import image_files
from benchmark.data.photos import SUFFIXES, Photo
from benchmark.data.sample import sample_photos
from benchmark.data.tables import FindClass, read_table
from benchmark.errors import BenchmarkError

BUILT_IN = ("sample", "nips2017")
TABLES = ("images.csv", "labels.csv")


def open_set(
    name: str, split: imagenet.Split, seed: int, find: FindClass | None = None
) -> list[Photo]:
    """Return all of a set's photos: in its table's order if it has one, or else shuffled.

    `find` turns a label's text into its index; by default, ImageNet's.
    """
    find = _any_class if split == "train" else cache(find or imagenet_classes().find)
    if name == "sample":
        return sample_photos()
    if name == "nips2017":
        nips2017.fetch(_nips_folder())
    path = _nips_folder() if name == "nips2017" else Path(name).expanduser()
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv"):
        return read_table(path, image_files(path.parent), find)
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        return [Photo(path.parent, path.name)]
    if not name or not path.is_dir():
        raise BenchmarkError(f"No image set '{name}'. Give sample, nips2017, a photo or a folder.")
    folder = path if _table_in(path) else imagenet.split_folder(path, split)
    files = image_files(folder)
    if table := _table_in(folder):
        return read_table(table, files, find)
    return _shuffled(
        _unlabelled(folder, files) if split == "train" else _label(folder, files, find), seed
    )


def label_texts(name: str) -> list[str]:
    """Return a set's class names, sorted as torchvision's `ImageFolder` sorts them."""
    texts: set[str] = set()

    def note(text: str) -> int:
        texts.add(text)
        return _any_class(text)

    if not pending_download(name):
        open_set(name, "val", 0, note)
    return sorted(texts)


def pending_download(name: str) -> str | None:
    """Return the URL that `open_set` would have to download first, if any."""
    return nips2017.RELEASE.url if name == "nips2017" and not _nips_folder().is_dir() else None


def _any_class(text: str) -> int:
    """Return a placeholder label. 1 is valid even in a table that counts from 1."""
    return 1


def _nips_folder() -> Path:
    return user_cache_path("lfaa-benchmark") / "nips2017"


def _table_in(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in TABLES), None)


def _unlabelled(folder: Path, files: list[str]) -> list[Photo]:
    return [Photo(folder, name) for name in files]


def _label(folder: Path, files: list[str], find: FindClass) -> list[Photo]:
    """Read labels from the layout: a folder for each class, or ImageNet's flat validation set."""
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        if any(name.startswith(imagenet.FLAT_PREFIX) for name in files):
            return imagenet.label_flat_folder(folder, files, find)
        if tables := sorted(folder.glob("*.[cC][sS][vV]")):
            raise BenchmarkError(f"If {tables[0]} holds the labels, give it as --data; or move it.")
        return _unlabelled(folder, files)
    if loose:
        raise BenchmarkError(f"{folder / loose[0]} is outside the class folders. Move it into one.")
    try:
        return [Photo(folder, name, find(name.partition("/")[0])) for name in files]
    except BenchmarkError as error:
        raise BenchmarkError(f"The folders in {folder} must be named by class. {error}") from None


def _shuffled(photos: list[Photo], seed: int) -> list[Photo]:
    """Shuffle, then interleave the classes, so that ImageNet's first 1000 are one of each."""
    random.Random(seed).shuffle(photos)
    dealt: Counter[int | None] = Counter()

    def turn(photo: Photo) -> int:
        dealt[photo.label] += 1
        return dealt[photo.label]

    return sorted(photos, key=turn)
