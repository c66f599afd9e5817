"""The unit that attacks one shard of images."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from benchmark.attack.budget import craft
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import load_generator
from benchmark.attack.interface import Attack, Surrogate
from benchmark.attack.visibility import visibility
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.runner.method import Method
from benchmark.runner.pairs import NO_LABEL, Shard
from benchmark.runner.unit import Subject, Tick, Unit
from benchmark.runner.workshop import Workshop


class GeneratorFile(NamedTuple):
    path: Path
    """It exists by the time that crafting starts."""
    key: str
    targets: tuple[int, ...]


@dataclass(eq=False)
class Crafting(Unit):
    workshop: Workshop
    protocol: Protocol
    method: Method
    surrogate: Subject
    generators: Sequence[GeneratorFile]
    shard: Shard

    @property
    def label(self) -> str:
        return f"Craft {self.method.title} on {self.surrogate.model.title}"

    @property
    def cost(self) -> float:
        attack = self.method.attack
        forward = attack.cost / 3 if isinstance(attack, GenerativeAttack) else 0
        per_image = attack.gradient_passes() * self.surrogate.model.cost + forward
        return len(self.shard.pairs) * per_image * (self.shard.size / 224) ** 2

    @cached_property
    def key(self) -> str:
        generators = [generator.key for generator in self.generators]
        inputs = self.method.key, self.surrogate.key, generators, self.shard.key
        asked = self.protocol.eps, self.protocol.seed, self.workshop.hardware.key
        return "images-" + digest(inputs, asked, self.workshop.code(__file__))

    def compute(self) -> Iterator[Tick]:
        hardware, attack = self.workshop.hardware, self._attack()
        borrower = None if self.method.is_ours else self.method.name
        model = self.workshop.surrogate(self.surrogate.model, self.surrogate.size, borrower)
        clean, labels, targets = self.shard.pixels(), self.shard.labels(), self.shard.targets()
        crafted = torch.empty_like(clean)
        started, passes = time.perf_counter(), model.passes
        for rows in torch.arange(len(clean)).split(hardware.batch):
            pixels, known, wanted = (
                part[rows].to(hardware.device) for part in (clean, labels, targets)
            )
            # Each batch repeats the shard's draws, so a transform doesn't depend on batch size.
            with hardware.seeded(seed_of(self.protocol.seed, self.shard.key)):
                known = _or_predicted(known, model, pixels)
                crafted[rows] = craft(attack, model, pixels, known, wanted, self.protocol.eps).cpu()
            yield Tick((int(rows[-1]) + 1) / len(clean))
        result = {
            "pixels": crafted,
            **visibility(crafted, clean),
            "seconds": torch.tensor(time.perf_counter() - started),
            "passes": torch.tensor(model.passes - passes),
        }
        self.workshop.store.write(self.key, result)

    def _attack(self) -> Attack:
        attack = self.method.attack
        if isinstance(attack, GenerativeAttack):
            hardware = self.workshop.hardware
            return attack.using(
                [load_generator(file.path, attack, hardware) for file in self.generators]
            )
        return attack


def _or_predicted(labels: Tensor, model: Surrogate, pixels: Tensor) -> Tensor:
    """Po-Trip needs a class to push away from, even for a photo with no label."""
    missing = labels == NO_LABEL
    return model(pixels / 255).argmax(1).where(missing, labels) if missing.any() else labels
