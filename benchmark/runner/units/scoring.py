"""The unit that shows one shard of images, clean or crafted, to one victim."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from benchmark.attack.losses import class_logit, other_logits
from benchmark.errors import BenchmarkError
from benchmark.files import digest, seed_of
from benchmark.models.classifier import Classifier
from benchmark.models.examination.outputs import LOWEST_LOGIT
from benchmark.runner.batching import Batcher
from benchmark.runner.context import RunContext
from benchmark.runner.pairs import NO_LABEL, Shard
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.units.unit import Progress, Unit

TOP_LABELS = 3


@dataclass(eq=False)
class ScoringUnit(Unit):
    context: RunContext
    victim: ResolvedModel
    shard: Shard
    crafted: str | None = None
    """The key of the crafted images. With None, the clean ones."""

    @property
    def label(self) -> str:
        what = "attacks" if self.crafted else "clean images"
        return f"Score {what} on {self.victim.model.full_title}"

    @property
    def cost(self) -> float:
        # A forward pass is half of a gradient, but always in fp32.
        forward = 0.5 if self.context.hardware.precision == "fp32" else 1.1
        return len(self.shard.pairs) * self.victim.model.cost * forward

    @cached_property
    def key(self) -> str:
        inputs = self.victim.key, self.shard.key, self.crafted, self.context.hardware.device.type
        return "scores-" + digest(inputs, self.context.fingerprint(__file__))

    def pixels(self) -> Tensor:
        return self.context.store.pixels(self.crafted) if self.crafted else self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        context, hardware = self.context, self.context.hardware
        model = context.keep_loaded(self.victim, lambda: self.victim.victim(hardware))
        with hardware.seeded(seed_of(self.victim.seed, self.shard.key)):
            name = self.victim.model.name
            logits = classify(model, hardware.send(pixels), context.batcher, name)
        targets, top = self.shard.targets(), logits.softmax(1).topk(min(TOP_LABELS, len(logits.T)))
        # In an untargeted attack, an image without a label has no class to take a margin of.
        has_class, targets = targets != NO_LABEL, targets.clamp(min=0)
        own, best_other = class_logit(logits, targets), other_logits(logits, targets).amax(1)
        is_known = has_class & (own.minimum(best_other) != LOWEST_LOGIT)
        result = {
            "prediction": logits.argmax(1),
            "margin": (own - best_other).where(is_known, torch.nan),
            "top": top.indices,
            "confidence": top.values,
        }
        context.store.write(self.key, result)
        yield Progress(1)


@torch.no_grad()
def classify(model: Classifier, pixels: Tensor, batcher: Batcher, name: str) -> Tensor:
    """Logits, on the CPU, for 8-bit pixels on the model's device."""
    logits = torch.cat([*batcher.map(lambda rows: model(pixels[rows] / 255), len(pixels))]).cpu()
    if not logits.isfinite().all():
        raise BenchmarkError(f"{name} returned NaN or infinity. Fix the model.")
    return logits
