"""All that a run records apart from its predictions: enough to report it, or to repeat it."""

from datetime import datetime
from typing import Any

from pydantic import Field

from benchmark.experiments.layout import Layout, Quoted
from benchmark.experiments.protocol import Protocol
from benchmark.settings import Settings

FORMAT = 3


class ModelInfo(Settings):
    title: str
    origin: str
    sha256: str | None = None
    reason: str = ""
    """Why its weights couldn't be had."""
    same_weights: tuple[str, ...]
    """The models of the run that have its weights, itself among them."""
    backbone: str = ""
    """What a defense stands in front of."""
    notes: tuple[str, ...] = ()
    """How a defense differs from its authors', or what a user's model does that others don't."""
    failed_checks: tuple[str, ...] = ()
    """Those checks for gradient masking that need no attack."""


class UnpairedImage(Settings):
    """One that already shows its only target, and so has no record."""

    content: str
    label: int
    predictions: dict[str, int]
    """By model, on the clean image."""


class DirectResult(Settings):
    """What the untargeted attacks on one victim did."""

    attacks: dict[str, str]
    """The title of each that ran, by name and in order."""
    with_gradient: tuple[str, ...]
    """Those that follow the victim's gradient."""
    survived: dict[str, int]
    """By image: 0 if it is wrong when clean, and otherwise 1 plus the attacks that it withstood."""


class RowInfo(Settings):
    surrogate: str
    """`NO_SURROGATE` for images that were made without one."""
    attack: str
    title: str
    changed_settings: tuple[str, ...]
    """The settings that differ from the authors'."""
    bounded: bool = True
    """Whether ε applies to it."""
    reason: str = ""
    """Why it is unavailable."""
    seconds: float = 0
    passes: int = 0
    """Gradients of the surrogate, counted by image."""
    training_tflop: float | None = None
    """The arithmetic inside networks, to train all of its generators."""
    crafting_tflop: float | None = None
    """The same, to craft all of the run's pairs."""
    generators: tuple[dict[str, Any], ...] = ()
    """The card of each, with its hash, its unlearned classes, and only a count of its photos."""


class Manifest(Settings):
    format: int = FORMAT
    experiment: str
    """Its name if it is one of ours, such as `table2`, and otherwise empty."""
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
    unpaired: dict[str, UnpairedImage] = Field(default_factory=dict)
    direct: dict[str, DirectResult] = Field(default_factory=dict)
    """By victim."""
    target_names: dict[int, str]
    class_names: dict[int, str] = Field(default_factory=dict)
    """Of the labels and predictions of the pairs in the gallery."""
    layout: Layout = Layout()
    quoted: Quoted | None = None

    @property
    def is_outside_check(self) -> bool:
        """Whether it repeats another paper's table."""
        return self.quoted is not None and "LFAA paper" not in self.quoted.source
