"""The cache: one file for each finished unit, named by a hash of its inputs and code."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from torch import Tensor

from benchmark.files import check_writable
from benchmark.models.tensor_file import read_tensors, write_tensors


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def at(cls, folder: Path | None) -> "Store":
        named = folder or os.environ.get("BENCHMARK_CACHE")
        folder = Path(named).expanduser() if named else user_cache_path("lfaa-benchmark") / "units"
        check_writable(folder)
        return cls(folder)

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def checkpoint(self, key: str) -> Path:
        """Return the file in which an unfinished training saves its progress."""
        return self.folder / f"{key}.unfinished"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def pixels(self, key: str, rows: slice = slice(None)) -> Tensor:
        return read_tensors(self.path(key))["pixels"][rows]

    def figures(self, key: str) -> dict[str, Tensor]:
        return read_tensors(self.path(key), skip={"pixels"})

    def write(self, key: str, tensors: dict[str, Tensor]) -> None:
        write_tensors(self.path(key), tensors)

    @contextmanager
    def claim(self, key: str, wait: bool) -> Iterator[bool]:
        """Try to lock a unit, and yield whether that worked. The lock ends with its process."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.folder / "claims" / key).acquire(blocking=wait))
            except Timeout:
                claimed = False
            else:
                claimed = True
            yield claimed
