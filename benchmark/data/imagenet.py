"""Reading ImageNet's usual layouts: a folder for each split, Kaggle's, and flat validation."""

import csv
import tarfile
from pathlib import Path
from typing import IO, Literal

from scipy.io import loadmat

from benchmark.data.photos import Photo
from benchmark.data.tables import FindClass
from benchmark.errors import BenchmarkError

Split = Literal["train", "val"]

FLAT_PREFIX = "ILSVRC2012_val_"
SPLIT_FOLDERS = {
    "train": ("train", "ILSVRC2012_img_train"),
    "val": ("val", "validation", "ILSVRC2012_img_val"),
}
DEVKIT = "ILSVRC2012_devkit_t12"
GROUND_TRUTH = f"{DEVKIT}/data/ILSVRC2012_validation_ground_truth.txt"
META = f"{DEVKIT}/data/meta.mat"


def split_folder(root: Path, split: Split) -> Path:
    """Return the split's folder if `root` holds the splits, and otherwise `root`."""
    for parent in ("", "ILSVRC/Data/CLS-LOC", "Data/CLS-LOC"):
        for name in SPLIT_FOLDERS[split]:
            if (folder := root / parent / name).is_dir() and not _is_a_class(folder):
                return folder
    return root


def _is_a_class(folder: Path) -> bool:
    """Return whether a folder called `train` is a class, as in CIFAR-100, and not a split."""
    if folder.name != "train":
        return False
    others = {path.name for path in folder.parent.iterdir() if path.is_dir()} - {"train"}
    splits = others & {*SPLIT_FOLDERS["val"], "valid", "test"}
    return bool(others) and not splits and not any(path.is_dir() for path in folder.iterdir())


def label_flat_folder(folder: Path, files: list[str], find: FindClass) -> list[Photo]:
    labels = _validation_labels(folder)
    if unlisted := [name for name in files if Path(name).stem not in labels]:
        raise BenchmarkError(f"ImageNet has no label for {folder / unlisted[0]}. Move it away.")
    return [Photo(folder, name, find(labels[Path(name).stem])) for name in files]


def _validation_labels(folder: Path) -> dict[str, str]:
    """Return WordNet ids by image, from Kaggle's table or the devkit, in or above the folder."""
    for place in (folder, *folder.resolve().parents[:4]):
        if (table := place / "LOC_val_solution.csv").is_file():
            rows = csv.reader(table.read_text(encoding="utf-8-sig").splitlines())
            return {row[0]: row[1].partition(" ")[0] for row in rows if len(row) == 2}
        if (place / GROUND_TRUTH).is_file():
            with (place / GROUND_TRUTH).open("rb") as truth, (place / META).open("rb") as meta:
                return _devkit_labels(truth, meta)
        if (packed := place / f"{DEVKIT}.tar.gz").is_file():
            with tarfile.open(packed) as archive:
                members = archive.extractfile(GROUND_TRUTH), archive.extractfile(META)
                if members[0] and members[1]:
                    return _devkit_labels(members[0], members[1])
    raise BenchmarkError(
        f"{folder} is ImageNet's flat validation folder, without its labels. "
        f"Put {DEVKIT}.tar.gz or Kaggle's LOC_val_solution.csv beside it."
    )


def _devkit_labels(truth: IO[bytes], meta: IO[bytes]) -> dict[str, str]:
    # The devkit numbers classes in an order of its own, which no model uses.
    synsets = loadmat(meta, squeeze_me=True)["synsets"]
    wordnet_ids = {int(synset["ILSVRC2012_ID"]): str(synset["WNID"]) for synset in synsets}
    numbers = enumerate(truth.read().split(), start=1)
    return {f"{FLAT_PREFIX}{image:08}": wordnet_ids[int(number)] for image, number in numbers}
