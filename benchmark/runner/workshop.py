"""What units need in order to run: the hardware, the store, and one loaded model at a time."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from benchmark import __version__
from benchmark.defenses.lookup import find_victim
from benchmark.experiments.protocol import NO_SURROGATE, Protocol
from benchmark.models.fast.graphs import free_dropped_graphs
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model
from benchmark.models.model import Model
from benchmark.runner.batching import Batcher
from benchmark.runner.fingerprint import fingerprint, library_versions
from benchmark.runner.store import Store


@dataclass
class Workshop:
    hardware: Hardware
    store: Store
    weights: Path | None = None
    """The user's folder of HGD's and NRP's checkpoints."""
    _held: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.batcher = Batcher(self.hardware.batch)
        # Each is worked out once a run, so a user's factory runs once.
        self.code, self._find = cache(fingerprint), cache(find_model)

    def models(self, protocol: Protocol) -> dict[str, Model]:
        """The surrogates and the victims."""
        size, seed = protocol.size, protocol.seed
        plain = partial(self._find, size=size)

        def find(name: str) -> Model:
            return find_victim(name, size, protocol.defenses, self.weights, seed, plain)

        names = dict.fromkeys((*protocol.surrogates, *protocol.victims))
        return {name: find(name) for name in names if name != NO_SURROGATE}

    def count_classes(self, protocol: Protocol) -> int:
        return next(iter(self.models(protocol).values())).classes

    def hold[Tool](self, owner: object, build: Callable[[], Tool]) -> Tool:
        """What `build` loads, kept until another owner asks, so that memory never holds two."""
        if owner not in self._held:
            self._held.clear()
            if self.hardware.device.type == "cuda":
                free_dropped_graphs()
            self._held[owner] = build()
        held: Tool = self._held[owner]
        return held

    def environment(self) -> dict[str, Any]:
        return {
            "device": self.hardware.name,
            "precision": self.hardware.precision,
            "batch": self.batcher.size,
            "threads": torch.get_num_threads(),
            "benchmark": __version__,
            "python": platform.python_version(),
            **library_versions(),
        }
