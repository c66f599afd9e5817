"""What units need in order to run: the hardware, the store, and the models."""

import platform
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from benchmark import __version__
from benchmark.attack.interface import Attack
from benchmark.defenses.lookup import defenses_in, find_victim
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import NO_SURROGATE, Protocol
from benchmark.models import ensemble
from benchmark.models.fast.graphs import free_dropped_graphs
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model
from benchmark.models.model import Model
from benchmark.models.user import UserModel
from benchmark.runner.batching import Batcher
from benchmark.runner.fingerprint import fingerprint, library_versions
from benchmark.runner.store import Store


@dataclass
class RunContext:
    hardware: Hardware
    store: Store
    weights: Path | None = None
    """The user's folder of HGD's and NRP's checkpoints."""
    modules: dict[str, nn.Module] = field(default_factory=dict)
    attacks: dict[str, Attack] = field(default_factory=dict)
    """The modules and attacks that were passed from Python, by their names in the protocol."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Stands for the code of those attacks, which is known to stay the same only within a call."""
    failed_checks: dict[tuple[str, str, str], tuple[str, ...]] = field(default_factory=dict)
    """By a model's name and key, and its images' key. A command may make several plans."""
    _loaded: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.batcher = Batcher(self.hardware.batch)
        # Cached for one run only, so that a user's factory runs once and edits are noticed later.
        self.fingerprint, self._plain_model = cache(fingerprint), cache(self._find_plain_model)

    @classmethod
    def create(
        cls,
        device: str | torch.device,
        precision: str,
        cache: Path | None = None,
        weights: Path | None = None,
    ) -> Self:
        return cls(Hardware.choose(device, precision), Store.at(cache), weights)

    def model(self, name: str, size: int, seed: int, defenses: dict[str, Any]) -> Model:
        plain = partial(self._plain_model, size=size)
        return find_victim(name, size, defenses, self.weights, seed, plain)

    def models(self, protocol: Protocol) -> dict[str, Model]:
        """Return the surrogates and the victims, and the members of any ensemble among them."""
        names = *(name for name in protocol.surrogates if name != NO_SURROGATE), *protocol.victims
        models = {n: self.model(n, protocol.size, protocol.seed, protocol.defenses) for n in names}
        # As models of the run, members are checked on the clean images as any other is.
        return models | {m.name: m for model in models.values() for m in model.undefended.members}

    def count_classes(self, protocol: Protocol) -> int:
        return next(iter(self.models(protocol).values())).classes

    def keep_loaded[Loaded](self, owner: object, load: Callable[[], Loaded]) -> Loaded:
        """Return `load()`, cached until another owner asks, so that one model is in memory."""
        if owner not in self._loaded:
            self._loaded.clear()
            if self.hardware.device.type == "cuda":
                free_dropped_graphs()
            self._loaded[owner] = load()
        loaded: Loaded = self._loaded[owner]
        return loaded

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

    def _find_plain_model(self, name: str, size: int) -> Model:
        if name in self.modules:
            return UserModel(name, self.modules[name], size)
        if name.startswith(ensemble.PREFIX):
            return ensemble.Ensemble(name, partial(self._member, size=size))
        return find_model(name, size)

    def _member(self, name: str, size: int) -> Model:
        if defenses_in(name):
            raise BenchmarkError(f"{name} has a defense, so it can't be a member of an ensemble.")
        return self._plain_model(name, size=size)
