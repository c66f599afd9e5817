"""All that a run records apart from its predictions: enough to report it, or to repeat it."""

from datetime import datetime
from typing import Any

from benchmark.experiments.files import Quoted
from benchmark.experiments.protocol import Protocol
from benchmark.settings import Settings

FORMAT = 1


class ModelInfo(Settings):
    title: str
    origin: str
    sha256: str | None = None
    reason: str = ""
    """Why its weights couldn't be had."""

    def shares_weights(self, other: "ModelInfo") -> bool:
        return (self.sha256 or self.origin) == (other.sha256 or other.origin)


class RowInfo(Settings):
    surrogate: str
    attack: str
    title: str
    departures: tuple[str, ...]
    """The settings that differ from the authors'."""
    reason: str = ""
    """Why it is unavailable."""
    seconds: float = 0
    passes: int = 0
    """Gradients of the surrogate, counted by image."""
    generators: tuple[dict[str, Any], ...] = ()
    """The card of each, with the file's hash, and a count in place of the photos' hashes."""


class Manifest(Settings):
    format: int = FORMAT
    title: str
    profile: str
    command: str
    created: datetime
    protocol: Protocol
    environment: dict[str, Any]
    models: dict[str, ModelInfo]
    rows: tuple[RowInfo, ...]
    images: dict[str, str]
    """The content hash of each, by name."""
    set_size: int
    pairs: int
    left_out: int
    """Pairs whose target is the image's true class."""
    target_names: dict[int, str]
    quoted: Quoted | None = None
