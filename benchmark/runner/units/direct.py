"""The unit that runs untargeted attacks on a victim itself, for one shard of labelled images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor

from benchmark.attack.budget import craft
from benchmark.files import digest, seed_of
from benchmark.models.classifier import Classifier
from benchmark.runner.method import Method
from benchmark.runner.pairs import Shard
from benchmark.runner.subject import Subject
from benchmark.runner.units.scoring import classify
from benchmark.runner.units.unit import Tick, Unit
from benchmark.runner.workshop import Workshop

USUAL_PASSES = 10
"""An ordinary model loses most images within as many. A robust one takes every step."""


@dataclass(eq=False)
class DirectAttack(Unit):
    """Its result is `survived`: for each image, how many of the clean image and the attacks."""

    workshop: Workshop
    victim: Subject
    methods: Sequence[Method]
    shard: Shard
    eps: int

    @property
    def label(self) -> str:
        return f"Attack {self.victim.model.full_title} directly"

    @property
    def cost(self) -> float:
        attacks = [method.attack for method in self.methods]
        queries = getattr(attacks[0], "queries", 0) if attacks else 0
        passes = USUAL_PASSES + queries / 2
        return len(self.shard.pairs) * self.victim.model.cost * passes

    @cached_property
    def key(self) -> str:
        inputs = self.victim.key, [method.key for method in self.methods], self.shard.key
        asked = self.eps, self.victim.seed, self.workshop.hardware.key
        return "survived-" + digest(inputs, asked, self.workshop.code(__file__))

    def pixels(self) -> Tensor:
        return self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Tick]:
        workshop, hardware = self.workshop, self.workshop.hardware
        victim, surrogates = workshop.hold((self.victim, "direct"), self._load)
        pixels, labels = hardware.send(pixels), hardware.send(self.shard.labels())

        def is_right(images: Tensor, rows: Tensor) -> Tensor:
            with hardware.seeded(seed_of(self.victim.seed, self.shard.key)):
                logits = classify(victim, images, workshop.batcher, self.victim.model.name)
            return logits.argmax(1) == labels[rows].cpu()

        def attack(method: Method, model: Classifier, rows: Tensor, part: slice) -> Tensor:
            chosen = rows[part]
            with hardware.seeded(seed_of(self.victim.seed, self.shard.key, method.name)):
                truth = labels[chosen]
                return craft(method.attack, model, pixels[chosen], truth, truth, self.eps)

        survived = is_right(pixels, torch.arange(len(pixels))).long()
        for done, (method, model) in enumerate(zip(self.methods, surrogates, strict=True), 1):
            if len(rows := (survived == done).nonzero()[:, 0]):
                batches = workshop.batcher.map(partial(attack, method, model, rows), len(rows))
                survived[rows] += is_right(torch.cat([*batches]), rows)
            yield Tick(done / (len(self.methods) + 1))
        workshop.store.write(self.key, {"survived": survived})
        yield Tick(1)

    def _load(self) -> tuple[Classifier, list[Classifier]]:
        """The victim, and what each attack runs on. Only a gradient may be taken in bf16."""
        hardware = self.workshop.hardware
        victim = self.victim.victim(hardware)
        return victim, [
            self.victim.surrogate(hardware, m.attack) if m.attack.gradient_passes() else victim
            for m in self.methods
        ]
