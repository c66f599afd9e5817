"""The unit that shows one shard of images, clean or crafted, to one victim."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch

from benchmark.attack.losses import pick, rivals
from benchmark.errors import BenchmarkError
from benchmark.files import digest
from benchmark.runner.pairs import Shard
from benchmark.runner.unit import Subject, Tick, Unit
from benchmark.runner.workshop import Workshop


@dataclass(eq=False)
class Scoring(Unit):
    workshop: Workshop
    victim: Subject
    shard: Shard
    crafted: str | None = None
    """The key of the crafted images. With None, the clean ones."""

    @property
    def label(self) -> str:
        return f"Score {'attacks' if self.crafted else 'clean images'} on {self.victim.model.title}"

    @property
    def cost(self) -> float:
        # A forward pass is half of a gradient, but always in fp32.
        forward = 0.5 if self.workshop.hardware.precision == "fp32" else 1.1
        return len(self.shard.pairs) * self.victim.model.cost * forward

    @cached_property
    def key(self) -> str:
        inputs = self.victim.key, self.shard.key, self.crafted, self.workshop.hardware.device.type
        return "scores-" + digest(inputs, self.workshop.code(__file__))

    def compute(self) -> Iterator[Tick]:
        hardware, store = self.workshop.hardware, self.workshop.store
        model = self.workshop.victim(self.victim.model, self.victim.size)
        pixels = store.read(self.crafted, "pixels") if self.crafted else self.shard.pixels()
        with torch.no_grad():
            batches = pixels.to(hardware.device).split(hardware.batch)
            logits = torch.cat([model(batch / 255) for batch in batches]).cpu()
        if not logits.isfinite().all():
            raise BenchmarkError(
                f"{self.victim.model.name} returned NaN or infinity. Fix the model."
            )
        targets = self.shard.targets()
        result = {
            "prediction": logits.argmax(1),
            "margin": pick(logits, targets) - rivals(logits, targets).amax(1),
        }
        store.write(self.key, result)
        yield Tick(1)
