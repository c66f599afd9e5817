"""Finished units, one file each, named by a hash of all that went into them."""

from dataclasses import dataclass
from pathlib import Path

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
        folder = folder.expanduser() if folder else user_cache_path("lfaa-benchmark") / "units"
        check_writable(folder)
        return cls(folder)

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def checkpoint(self, key: str) -> Path:
        """Where a unit that takes hours keeps its progress."""
        return self.folder / f"{key}.unfinished"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def read(self, key: str, name: str) -> Tensor:
        try:
            with safe_open(self.path(key), "pt") as file:
                tensor: Tensor = file.get_tensor(name)
        except SafetensorError as error:
            raise BenchmarkError(
                f"{self.path(key)} is damaged. Delete it, and run again."
            ) from error
        return tensor

    def write(self, key: str, tensors: dict[str, Tensor]) -> None:
        write_atomically(self.path(key), save(tensors))
