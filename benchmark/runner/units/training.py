"""The unit that trains one generator."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from benchmark.attack.card import Card, Check
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import save_generator
from benchmark.attack.groups import class_vectors, diverse_groups
from benchmark.attack.recipe import PHOTO_SIDE, USUAL_SIZE
from benchmark.attack.trainer import Trainer
from benchmark.data.photos import Photo, content_digests, prepare
from benchmark.data.sets import open_set, pending_download
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.models.tensor_file import read_tensors
from benchmark.runner.method import Method
from benchmark.runner.subject import Subject
from benchmark.runner.units.unit import Tick, Unit
from benchmark.runner.workshop import Workshop


@dataclass(frozen=True)
class TrainingSet:
    photos: list[Photo]
    contents: list[str]
    size: int
    """The crafting size."""

    @classmethod
    def open(cls, name: str, protocol: Protocol, dry_run: bool = False) -> "TrainingSet":
        if dry_run and pending_download(name):
            return cls([], [], protocol.size)
        photos = open_set(name, "train", protocol.seed)[: protocol.max_train_images]
        if protocol.eps == 0:
            raise BenchmarkError("At ε = 0 there is nothing to learn. Raise --eps.")
        if len(photos) < 2:
            raise BenchmarkError(f"{name} has one image. Training needs another to hold out.")
        return cls(photos, content_digests(photos), protocol.size)

    @cached_property
    def pixels(self) -> Tensor:
        return prepare(self.photos, round(PHOTO_SIDE * self.size / USUAL_SIZE))


@dataclass(eq=False)
class Training(Unit):
    workshop: Workshop
    protocol: Protocol
    method: Method
    attack: GenerativeAttack
    surrogate: Subject
    data: TrainingSet
    targets: tuple[int, ...]

    @property
    def label(self) -> str:
        targets = ", ".join(self._target_words)
        return f"Train {self.method.label} on {self.surrogate.model.title} for {targets}"

    @property
    def cost(self) -> float:
        images = self.attack.work_at(1) * len(self.targets)
        return images * (self.surrogate.model.cost + self.attack.cost)

    @cached_property
    def key(self) -> str:
        inputs = self.method.key, self.surrogate.key, self.data.contents, self.targets
        asked = self.protocol.eps, self.protocol.seed, self.data.size, self.workshop.hardware.key
        return "generator-" + digest(inputs, asked, self.workshop.code(__file__))

    @property
    def path(self) -> Path:
        return self.workshop.store.path(self.key)

    @property
    def done(self) -> bool:
        """Raises `Damaged` for a broken file, which would otherwise be copied out or scored."""
        return self.path.exists() and bool(read_tensors(self.path))

    @property
    def file_name(self) -> str:
        parts = self.method.name, self.surrogate.model.name, *self._target_words
        return re.sub(r"[^\w.-]+", "_", "-".join(parts)) + ".safetensors"

    @property
    def _target_words(self) -> list[str]:
        first, *others = map(str, self.targets)
        return [first, *others] if len(others) < 8 else [f"{first} and {len(others)} more"]

    def pixels(self) -> Tensor:
        return self.data.pixels

    def compute(self, pixels: Tensor) -> Iterator[Tick]:
        hardware = self.workshop.hardware
        model, checkpoint = self.surrogate.model, self.workshop.store.checkpoint(self.key)
        trainer = Trainer(
            self.attack,
            self.workshop.hold(self, lambda: self.surrogate.surrogate(hardware, self.attack)),
            model.classes,
            pixels,
            self.targets,
            self.protocol.eps / 255,
            seed_of(self.protocol.seed, self.targets),
            hardware,
        )
        if checkpoint.exists():
            trainer.restore(checkpoint)
            yield Tick(self._share(trainer), f"resumed at {trainer.seen:,} images", resumed=True)
        try:
            for check in trainer.run(checkpoint):
                yield Tick(self._share(trainer), _describe(check) if check else "")
        except torch.OutOfMemoryError:
            # Halving it unasked would change what is learned.
            raise BenchmarkError(
                "The GPU has no room for a training batch. Free it, or lower training.batch."
            ) from None
        card = Card(
            attack=self.method.base,
            settings=self.attack.model_dump(mode="json"),
            surrogate=model.origin,
            surrogate_sha256=self.surrogate.sha256,
            classes=model.classes,
            targets=self.targets,
            eps=self.protocol.eps,
            size=self.data.size,
            seed=self.protocol.seed,
            photos=tuple(self.data.contents),
            curve=tuple(trainer.curve),
            seconds=round(trainer.seconds, 1),
            environment=self.workshop.environment(),
        )
        save_generator(self.path, trainer.network, card)
        checkpoint.unlink(missing_ok=True)
        for target in card.unlearned:
            yield Tick(1, f"class {target} was not learned. Raise training.budget")

    def _share(self, trainer: Trainer) -> float:
        return self.attack.work_at(trainer.progress) / self.attack.work_at(1)


def plan_training(
    workshop: Workshop,
    protocol: Protocol,
    method: Method,
    surrogate: Subject,
    data: TrainingSet,
    targets: Sequence[int],
) -> list[Training]:
    """A unit for each generator that these targets need."""
    attack, model = method.attack, surrogate.model
    if not isinstance(attack, GenerativeAttack):
        raise BenchmarkError(
            f"{method.title} has nothing to train. Choose cda, c-gsp, lfaa or lfaa-plus."
        )
    most, targets = attack.group if attack.conditional else 1, sorted(targets)
    # Only a dry run gets here without the weights, and it needs only the groups' sizes.
    if 1 < most < len(targets) and not model.download:
        groups = diverse_groups(targets, most, class_vectors(model.load(), model.classes))
    else:
        groups = [tuple(targets[start : start + most]) for start in range(0, len(targets), most)]
    return [Training(workshop, protocol, method, attack, surrogate, data, g) for g in groups]


def _describe(check: Check) -> str:
    return (
        f"{check.seen:,} images, loss {check.loss:.1f}, held-out success {check.mean_success:.0f}%"
    )
