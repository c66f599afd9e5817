"""The unit that runs untargeted attacks on a victim itself, for one shard of labelled images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor

from benchmark.attack.budget import craft
from benchmark.files import digest, seed_of
from benchmark.models.classifier import Classifier
from benchmark.runner.context import RunContext
from benchmark.runner.pairs import Shard
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.units.scoring import classify
from benchmark.runner.units.unit import Progress, Unit

USUAL_PASSES = 10
"""For time estimates: an undefended model misclassifies most images within this many steps."""


@dataclass(eq=False)
class DirectAttackUnit(Unit):
    """`survived` is 0 for an image that is wrong when clean, or 1 plus the attacks it survives."""

    context: RunContext
    victim: ResolvedModel
    attacks: Sequence[ResolvedAttack]
    shard: Shard
    eps: int

    @property
    def label(self) -> str:
        return f"Attack {self.victim.model.full_title} directly"

    @property
    def cost(self) -> float:
        attacks = [attack.instance for attack in self.attacks]
        queries = getattr(attacks[0], "queries", 0) if attacks else 0
        passes = USUAL_PASSES + queries / 2
        return len(self.shard.pairs) * self.victim.model.cost * passes

    @cached_property
    def key(self) -> str:
        attacks = [(attack.key, attack.name) for attack in self.attacks]  # A name sets a seed.
        inputs = self.victim.key, attacks, self.shard.key
        settings = self.eps, self.victim.seed, self.context.hardware.key
        return "survived-" + digest(inputs, settings, self.context.fingerprint(__file__))

    def pixels(self) -> Tensor:
        return self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        context, hardware = self.context, self.context.hardware
        victim, surrogates = context.keep_loaded((self.victim, "direct"), self._load)
        pixels, labels = hardware.send(pixels), hardware.send(self.shard.labels())

        def is_right(images: Tensor, rows: Tensor) -> Tensor:
            with hardware.seeded(seed_of(self.victim.seed, self.shard.key)):
                logits = classify(victim, images, context.batcher, self.victim.model.name)
            return logits.argmax(1) == labels[rows].cpu()

        def craft_batch(
            attack: ResolvedAttack, model: Classifier, rows: Tensor, part: slice
        ) -> Tensor:
            chosen = rows[part]
            with hardware.seeded(seed_of(self.victim.seed, self.shard.key, attack.name)):
                return craft(attack.instance, model, pixels[chosen], labels[chosen], None, self.eps)

        survived = is_right(pixels, torch.arange(len(pixels))).long()
        for done, (attack, model) in enumerate(zip(self.attacks, surrogates, strict=True), 1):
            if len(rows := (survived == done).nonzero()[:, 0]):
                work = partial(craft_batch, attack, model, rows)
                batches = context.batcher.map(work, len(rows), attack.instance.group_size())
                survived[rows] += is_right(torch.cat([*batches]), rows)
            yield Progress(done / (len(self.attacks) + 1))
        context.store.write(self.key, {"survived": survived})
        yield Progress(1)

    def _load(self) -> tuple[Classifier, list[Classifier]]:
        """Return the victim, and its copy for each attack. Only gradients may be taken in bf16."""
        hardware = self.context.hardware
        victim = self.victim.victim(hardware)
        return victim, [
            self.victim.surrogate(hardware, a.instance) if a.instance.gradient_passes() else victim
            for a in self.attacks
        ]
