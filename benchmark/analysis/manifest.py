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
    twins: tuple[str, ...]
    """The models of the run that have its weights, itself among them."""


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
    """The card of each, with its hash, its unlearned classes, and only a count of its photos."""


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
