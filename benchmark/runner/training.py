"""The unit that trains one generator."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torch import Tensor

from benchmark.attack.card import Card, Check
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import save_generator
from benchmark.attack.recipe import PHOTO_SIDE
from benchmark.attack.trainer import Trainer
from benchmark.data.photos import Photo, content_digests, prepare
from benchmark.data.sets import open_set, pending_download
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.runner.method import Method
from benchmark.runner.unit import Subject, Tick, Unit
from benchmark.runner.workshop import Workshop


@dataclass(frozen=True)
class TrainingSet:
    photos: list[Photo]
    contents: list[str]

    @classmethod
    def open(cls, name: str, protocol: Protocol, dry_run: bool = False) -> "TrainingSet":
        if dry_run and pending_download(name):
            return cls([], [])
        photos = open_set(name, "train", protocol.seed)[: protocol.max_train_images]
        if protocol.eps == 0:
            raise BenchmarkError("At ε = 0 there is nothing to learn. Raise --eps.")
        if len(photos) < 2:
            raise BenchmarkError(f"{name} has one image. Training needs another to hold out.")
        return cls(photos, content_digests(photos))

    @cached_property
    def pixels(self) -> Tensor:
        return prepare(self.photos, PHOTO_SIDE)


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
        targets = ", ".join(map(str, self.targets))
        return f"Train {self.method.title} on {self.surrogate.model.title} for {targets}"

    @property
    def cost(self) -> float:
        images = self.attack.work_at(1) * len(self.targets)
        return images * (self.surrogate.model.cost + self.attack.cost)

    @cached_property
    def key(self) -> str:
        inputs = self.method.key, self.surrogate.key, self.data.contents, self.targets
        asked = self.protocol.eps, self.protocol.seed, self.workshop.hardware.key
        return "generator-" + digest(inputs, asked, self.workshop.code(__file__))

    @property
    def path(self) -> Path:
        return self.workshop.store.path(self.key)

    @property
    def file_name(self) -> str:
        parts = self.method.name, self.surrogate.model.name, *map(str, self.targets)
        return re.sub(r"[^\w.-]+", "_", "-".join(parts)) + ".safetensors"

    def compute(self) -> Iterator[Tick]:
        model, checkpoint = self.surrogate.model, self.workshop.store.checkpoint(self.key)
        trainer = Trainer(
            self.attack,
            self.workshop.surrogate(model, self.surrogate.size),
            model.classes,
            self.data.pixels,
            self.targets,
            self.protocol.eps / 255,
            seed_of(self.protocol.seed, self.targets),
            self.workshop.hardware,
        )
        if checkpoint.exists():
            trainer.restore(checkpoint)
            yield Tick(self._share(trainer), f"resumed at {trainer.seen:,} images", resumed=True)
        for check in trainer.run(checkpoint):
            yield Tick(self._share(trainer), _describe(check) if check else "")
        card = Card(
            attack=self.method.name,
            settings=self.attack.model_dump(mode="json"),
            surrogate=model.origin,
            surrogate_sha256=self.surrogate.sha256,
            classes=model.classes,
            targets=self.targets,
            eps=self.protocol.eps,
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


def _describe(check: Check) -> str:
    return (
        f"{check.seen:,} images, loss {check.loss:.1f}, held-out success {check.mean_success:.0f}%"
    )
