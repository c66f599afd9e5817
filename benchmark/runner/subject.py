"""A model as this run uses it."""

from dataclasses import dataclass
from functools import cached_property

import torch

from benchmark.experiments.protocol import Protocol
from benchmark.files import digest
from benchmark.models.classifier import Classifier
from benchmark.models.hardware import Hardware
from benchmark.models.model import Model
from benchmark.runner.fingerprint import fingerprint


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    sha256: str
    side: int
    """Of the images that it is given."""
    resize: bool

    @classmethod
    def of(cls, model: Model, protocol: Protocol, dry_run: bool = False) -> "Subject":
        sha256 = model.expected_sha256 if dry_run and model.download else model.sha256
        return cls(model, sha256, protocol.size, protocol.resize)

    @property
    def size(self) -> int | None:
        """The size that it resizes from, if it does."""
        return self.side if self.resize else None

    @cached_property
    def key(self) -> str:
        sources = [*map(fingerprint, dict.fromkeys(self.model.sources))]
        return digest(self.sha256, self.size, self.model.origin, sources)

    def surrogate(self, hardware: Hardware, sealed: bool) -> Classifier:
        return self.model.prepare(self.size, hardware.device, hardware.dtype, sealed)

    def victim(self, hardware: Hardware) -> Classifier:
        return self.model.prepare(self.size, hardware.device, torch.float32, sealed=True)
