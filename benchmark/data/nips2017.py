"""Downloading the 1000 images of the NIPS 2017 development set (CC BY 2.0; see its table)."""

import hashlib
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pooch
from filelock import FileLock

from benchmark.errors import BenchmarkError
from benchmark.files import file_digest


class Release(NamedTuple):
    url: str
    table_sha256: str
    images_sha256: str
    """The hash of `sha256sum *.png`'s output. The archive's own bytes can change."""


RELEASE = Release(
    "https://github.com/ZhengyuZhao/Targeted-Tansfer/archive/"
    "ae67d1be838681280c3806cc1c7e590a4e7ea371.zip",
    "b85ae40a1d5d0d95b77d30b8cabec140020a00cbcc9aebc6921b77a270fb743d",
    "50e7d38a2443e1ad230a42016a89f075ec0e742d56a886e6d4db399bd8d538f6",
)


def fetch(folder: Path) -> None:
    """Make `folder` hold the set. It appears only once it is whole and verified."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.is_dir():
            return
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            archive, unpacked = Path(scratch, "archive.zip"), Path(scratch, "dataset")
            try:
                pooch.HTTPDownloader(timeout=60)(RELEASE.url, str(archive), None)
                _unpack(archive, unpacked)
                _verify(unpacked)
            except (OSError, ValueError, zipfile.BadZipFile) as error:
                raise BenchmarkError(
                    f"Can't get nips2017 ({type(error).__name__}: {str(error)[:80]}). Download "
                    f"{RELEASE.url} by hand, unzip it, and give its dataset folder as --data."
                ) from error
            unpacked.rename(folder)


def _unpack(archive: Path, folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    with zipfile.ZipFile(archive) as contents:
        for member in map(PurePosixPath, contents.namelist()):
            if member.match("dataset/images.csv"):
                (folder / member.name).write_bytes(contents.read(str(member)))
            elif "dataset" in member.parts and member.suffix == ".png":
                (folder / "images" / member.name).write_bytes(contents.read(str(member)))


def _verify(folder: Path) -> None:
    images = sorted((folder / "images").iterdir())
    listing = "".join(f"{file_digest(image)}  {image.name}\n" for image in images)
    found = file_digest(folder / "images.csv"), hashlib.sha256(listing.encode()).hexdigest()
    if found != (RELEASE.table_sha256, RELEASE.images_sha256):
        raise ValueError("the contents don't match their checksums")
