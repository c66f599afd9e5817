"""Everything that a run records apart from its predictions."""

from datetime import datetime
from typing import Any

from pydantic import Field

from benchmark.experiments.layout import Layout, Metric, Quoted
from benchmark.experiments.protocol import NO_SURROGATE, Protocol
from benchmark.settings import Settings

FORMAT = 3


class ModelInfo(Settings):
    title: str
    origin: str
    """A timm tag, the name that a user gave, or a defense's description."""
    sha256: str | None = None
    code: str = ""
    """For a user's model, a hash of its code and of what it computes."""
    reason: str = ""
    """Why its weights are unavailable."""
    same_weights: tuple[str, ...]
    """Itself and, if it is a surrogate, the run's other models that have its weights."""
    backbone: str = ""
    """For a defense, the classifier behind it."""
    notes: tuple[str, ...] = ()
    """How a defense differs from its authors', or what a user's model does that others don't."""
    failed_checks: tuple[str, ...] = ()
    """The checks for gradient masking that it failed, among those that need no attack."""


class UnpairedImage(Settings):
    """An image whose only target is its label. It isn't attacked, so predictions.csv omits it."""

    content: str
    """The hash of its pixels."""
    label: int
    predictions: dict[str, int]
    """Each model's prediction for the clean image."""


class DirectResult(Settings):
    """What the untargeted attacks on one victim did."""

    attacks: dict[str, str]
    """The titles of the attacks, by name, in the order in which they ran."""
    with_gradient: tuple[str, ...]
    """The names of the attacks that use the victim's gradient."""
    survived: dict[str, int]
    """By image: 0 if it is wrong when clean, or else 1 plus the number of attacks it survived."""


class RowInfo(Settings):
    """A row of the results table: one attack on one surrogate."""

    surrogate: str
    """`NO_SURROGATE` for images that were made without one."""
    attack: str
    title: str
    code: str = ""
    """A hash of the attack's code, settings and files."""
    changed_settings: tuple[str, ...]
    """The settings that differ from the authors'."""
    bounded: bool = True
    """Whether ε applies to it."""
    reason: str = ""
    """Why it is unavailable."""
    seconds: float = 0
    passes: int = 0
    """The number of gradients of the surrogate, summed over the images."""
    training_tflop: float | None = None
    """The TFLOP of all networks in training all of its generators."""
    crafting_tflop: float | None = None
    """The TFLOP of all networks in crafting all of the run's pairs."""
    generators: tuple[dict[str, Any], ...] = ()
    """Each generator file's metadata (its card), with the file's `sha256` and the `unlearned`
    targets, on which training failed. The list of training `photos` is replaced by its length."""

    @property
    def was_crafted(self) -> bool:
        """Whether this run crafted its images on a surrogate."""
        return not self.reason and self.surrogate != NO_SURROGATE


class Manifest(Settings):
    format: int = FORMAT
    experiment: str
    """The name of a built-in experiment, such as `table2`. Empty for a user's file."""
    title: str
    profile: str
    command: str
    created: datetime
    protocol: Protocol
    environment: dict[str, Any]
    models: dict[str, ModelInfo]
    rows: tuple[RowInfo, ...]
    images: dict[str, str]
    """Each image's content hash, by name."""
    set_size: int
    """The number of images in the whole set, of which the run may use a part."""
    pairs: int
    """The number of pairs of image and target that were attacked."""
    left_out: int
    """The number of pairs that were skipped because the target is the image's label."""
    unpaired: dict[str, UnpairedImage] = Field(default_factory=dict)
    direct: dict[str, DirectResult] = Field(default_factory=dict)
    """By victim."""
    target_names: dict[int, str]
    class_names: dict[int, str] = Field(default_factory=dict)
    """The names of the labels and predictions that the gallery shows."""
    layout: Layout = Layout()
    quoted: Quoted | None = None
    """Published success rates, to show beside the measured ones."""

    @property
    def success_metric(self) -> Metric:
        """The metric that counts how often an attack reached the run's goal."""
        return "tasr" if self.protocol.goal == "targeted" else "uasr"

    @property
    def quotes_another_paper(self) -> bool:
        """Whether the quoted figures come from another paper than LFAA's."""
        return self.quoted is not None and "LFAA paper" not in self.quoted.source
