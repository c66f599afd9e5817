"""Finished units, one file each, named by a hash of all that went into them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically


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
        """Where a unit that takes hours keeps its progress."""
        return self.folder / f"{key}.unfinished"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    # What is read is copied, since a view would keep the file mapped, and a process has few maps.
    def pixels(self, key: str, rows: slice = slice(None)) -> Tensor:
        with self._open(key) as file:
            pixels: Tensor = file.get_tensor("pixels")[rows].clone()
        return pixels

    def figures(self, key: str) -> dict[str, Tensor]:
        with self._open(key) as file:
            return {name: file.get_tensor(name).clone() for name in {*file.keys()} - {"pixels"}}

    def write(self, key: str, tensors: dict[str, Tensor]) -> None:
        write_atomically(self.path(key), save(tensors))

    @contextmanager
    def claim(self, key: str, wait: bool) -> Iterator[bool]:
        """Whether this process alone may compute a unit. A claim dies with its process."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.folder / "claims" / key).acquire(blocking=wait))
            except Timeout:
                claimed = False
            else:
                claimed = True
            yield claimed

    @contextmanager
    def _open(self, key: str) -> Iterator[Any]:
        try:
            with safe_open(self.path(key), "pt") as file:
                yield file
        except SafetensorError as error:
            raise BenchmarkError(
                f"{self.path(key)} is damaged. Delete it, and run again."
            ) from error
