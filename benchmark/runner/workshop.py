"""What units need in order to run: the hardware, the store, and one loaded model at a time."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch

from benchmark import __version__
from benchmark.models.classifier import Classifier
from benchmark.models.graphs import replay_as_graphs
from benchmark.models.hardware import Hardware
from benchmark.models.model import Model
from benchmark.runner.fingerprint import fingerprint, library_versions
from benchmark.runner.store import Store


@dataclass
class Workshop:
    hardware: Hardware
    store: Store
    code: Callable[[str], str] = field(default_factory=lambda: cache(fingerprint))
    """The fingerprint of a file, taken once a run."""
    _loaded: dict[object, Classifier] = field(default_factory=dict)

    def surrogate(self, model: Model, size: int | None, borrower: str | None = None) -> Classifier:
        """A `borrower` gets a copy to itself, since it may leave hooks or other changes behind."""
        found = self._load(model, size, self.hardware.dtype, borrower)
        if self.hardware.device.type == "cuda" and not (borrower or model.source or "forward" in vars(found.network)):
            replay_as_graphs(found.network)
        return found

    def victim(self, model: Model, size: int | None) -> Classifier:
        return self._load(model, size, torch.float32, borrower=None)

    def environment(self) -> dict[str, Any]:
        return {
            "device": self.hardware.name,
            "precision": self.hardware.precision,
            "batch": self.hardware.batch,
            "threads": torch.get_num_threads(),
            "benchmark": __version__,
            "python": platform.python_version(),
            **library_versions(),
        }

    def _load(
        self, model: Model, size: int | None, dtype: torch.dtype, borrower: str | None
    ) -> Classifier:
        key = (model.name, size, dtype, borrower)
        if key not in self._loaded:
            self._loaded.clear()  # Before the next is built, so that memory never holds both.
            self._loaded[key] = model.prepare(size, self.hardware.device, dtype)
        return self._loaded[key]
