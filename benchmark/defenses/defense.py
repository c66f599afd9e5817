"""The base class of defenses: their label, their cache key, and their classifiers."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from benchmark.defenses.checkpoint import Checkpoint, missing_files
from benchmark.defenses.defended import Defended
from benchmark.errors import Unavailable
from benchmark.files import digest
from benchmark.models.classifier import Classifier
from benchmark.models.model import Model
from benchmark.settings import Settings

GRADIENT_DRAWS = 4


@dataclass(frozen=True)
class RunSettings:
    """What a defense needs to know of the run."""

    size: int
    seed: int
    weights: Path | None


class Defense[Chosen: Settings](Model):
    """The first line of a subclass's docstring describes it in `benchmark list defenses`."""

    kind: str
    """Its name in a victim's name and in `--set`."""
    schema: type[Chosen]
    default_backbones: Sequence[str] = ()

    def __init__(
        self, name: str, settings: Chosen, backbones: Sequence[Model], run: RunSettings
    ) -> None:
        self.name, self.settings, self.backbones, self.run = name, settings, backbones, run
        self.classes, self.code = backbones[0].classes, backbones[0].code
        self.examination = backbones[0].examination
        self.has_gradients = all(model.has_gradients for model in backbones)
        self.training_photos = backbones[0].training_photos
        self.cost, self.is_users = self.work(), any(model.is_users for model in backbones)
        self.sources = [Path(inspect.getfile(type(self)))]
        self.sources += (source for model in backbones for source in model.sources)
        if all(pinned := [model.expected_sha256 for model in backbones]) and not self.checkpoints:
            self.expected_sha256 = digest(self.kind, *pinned)

        values = {key: f"{key}={value}" for key, value in settings}
        seed = [f"seed={run.seed}"] if self.is_random else []
        origins = ", ".join(model.origin for model in backbones)
        self.origin = " ".join([self.kind, *values.values(), *seed, "on", origins])
        # More draws don't make another defense, and `sha256` covers a file.
        own = (text for key, text in values.items() if key not in {"draws", "file"})
        self.defense_settings = (*own, *backbones[0].defense_settings)

        self.backbone = ", ".join(model.backbone or model.title for model in backbones)
        changed = [values[key] for key in settings.model_dump(exclude_defaults=True)]
        self.notes = [*changed, *self.differences(), *backbones[0].notes]
        if isinstance(backbones[0], Defense):
            self.title = f"{self.title} + {backbones[0].title}"

    @abstractmethod
    def defend(self, classifiers: Sequence[Classifier]) -> Defended:
        """Return the defense in front of its backbones. It may modify them."""

    def differences(self) -> Sequence[str]:
        """Return how it differs from its authors' version, apart from its settings."""
        return ()

    def work(self) -> float:
        """Return its rough time, relative to ResNet-50's."""
        return sum(model.cost for model in self.backbones)

    @property
    def undefended(self) -> Model:
        return self.backbones[0].undefended

    @property
    def is_random(self) -> bool:
        return self.backbones[0].is_random

    @property
    def gradient_draws(self) -> int:
        """The number of random draws over which a gradient through it is averaged."""
        return GRADIENT_DRAWS if self.is_random and not self.backbones[0].is_random else 1

    @cached_property
    def checkpoints(self) -> Sequence[Checkpoint]:
        return ()

    @property
    def missing_files(self) -> str | None:
        """A message that says which checkpoints are missing and how to get them."""
        reason = missing_files(self.checkpoints)
        return reason and f"{self.title} has no weights: {reason}"

    @property
    def download(self) -> str | None:
        pending = [] if self.missing_files else [model.download for model in self.backbones]
        return "; ".join(filter(None, pending)) or None

    @cached_property
    def sha256(self) -> str:
        if self.missing_files:
            raise Unavailable(self.missing_files)
        # Check the checkpoints first, so that a bad one is found before any download.
        parts: list[Checkpoint | Model] = [*self.checkpoints, *self.backbones]
        return digest(self.kind, *(part.sha256 for part in parts))

    def load(self, size: int | None = None) -> Classifier:
        return self._in_front_of([model.load(size) for model in self.backbones])

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        classifiers = [model.prepare(size, device, dtype, fused) for model in self.backbones]
        return self._in_front_of(classifiers).to(device)

    def shares_weights(self, other: Model) -> bool:
        """An attack on a defense has seen its backbones, but no other defense."""
        if isinstance(other, Defense) and other.kind == self.kind:
            if (self.sha256, self.defense_settings) == (other.sha256, other.defense_settings):
                return True
            ours, theirs = (each.settings.model_dump(exclude={"draws"}) for each in (self, other))
            if ours == theirs and len(self.backbones) == len(other.backbones) == 1:
                return self.backbones[0].shares_weights(other.backbones[0])
        return any(backbone.shares_weights(other) for backbone in self.backbones)

    def _in_front_of(self, classifiers: Sequence[Classifier]) -> Defended:
        defended = self.defend(classifiers)
        defended.gradient_draws = self.gradient_draws
        return defended
