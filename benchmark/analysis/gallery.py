"""The few images that a run keeps for its report: the first one for each target."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from benchmark.errors import BenchmarkError
from benchmark.files import write_atomically

MAX_PAIRS = 8


@dataclass(frozen=True)
class Gallery:
    """PNG files by name. `3-1.png` is the 4th pair of image and target, as the 2nd row crafted it.

    A row is one attack on one surrogate. `checksum` is that of the run's predictions.
    """

    files: dict[str, bytes] = field(default_factory=dict)

    @staticmethod
    def name(pair: int, row: int | None = None) -> str:
        return f"{pair}-{'clean' if row is None else row}.png"

    @property
    def pairs(self) -> list[int]:
        return sorted({int(name.partition("-")[0]) for name in self.files})

    def png(self, pair: int, row: int | None = None) -> bytes | None:
        """Return the image that a row crafted or, without a row, the clean image."""
        return self.files.get(self.name(pair, row))

    def save(self, path: Path, checksum: str) -> None:
        if not self.files:
            path.unlink(missing_ok=True)
            return
        with ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.comment = checksum.encode()
            for name, content in self.files.items():
                archive.writestr(name, content)
        write_atomically(path, buffer.getvalue())

    @classmethod
    def open(cls, path: Path, checksum: str) -> "Gallery":
        """Return an empty gallery if the file is missing or belongs to another run."""
        if not path.exists():
            return cls()
        try:
            with ZipFile(path) as archive:
                names = archive.namelist() if archive.comment == checksum.encode() else []
                return cls({name: archive.read(name) for name in names})
        except BadZipFile:
            raise BenchmarkError(f"{path} is damaged. Delete it: it holds no result.") from None
