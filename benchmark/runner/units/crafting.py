"""The unit that attacks one shard of images."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.visibility import visibility
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.models.weights import tensor_digest
from benchmark.runner.crafter import Crafter, GeneratorFile
from benchmark.runner.method import Method
from benchmark.runner.pairs import Shard
from benchmark.runner.subject import Subject
from benchmark.runner.units.unit import Tick, Unit
from benchmark.runner.workshop import Workshop

Result = dict[str, Tensor]


@dataclass(eq=False)
class Crafting(Unit):
    workshop: Workshop
    protocol: Protocol
    method: Method
    surrogate: Subject | None
    generators: Sequence[GeneratorFile]
    shard: Shard
    shorter: Sequence["Crafting"] = ()
    """Units that are the first steps of this one, shortest first. It stores them on its way."""

    @property
    def label(self) -> str:
        on = f" on {self.surrogate.model.title}" if self.surrogate else ""
        return f"Craft {self.method.label}{on}"

    @property
    def cost(self) -> float:
        attack = self.method.attack
        forward = attack.cost / 3 if isinstance(attack, GenerativeAttack) else 0.05
        gradients = attack.gradient_passes() * self.surrogate.model.cost if self.surrogate else 0
        return len(self.shard.pairs) * (gradients + forward) * (self.shard.size / 224) ** 2

    @cached_property
    def key(self) -> str:
        generators = [generator.key for generator in self.generators]
        inputs = self.method.key, self.surrogate and self.surrogate.key, generators, self.shard.key
        asked = self.protocol.eps, self.protocol.seed, self.workshop.hardware.key
        return "images-" + digest(inputs, asked, self.workshop.code(__file__))

    def pixels(self) -> Tensor:
        return self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Tick]:
        workshop, method, surrogate = self.workshop, self.method, self.surrogate
        crafter = workshop.hold(
            (method.name, surrogate),
            lambda: Crafter.load(method, surrogate, self.generators, workshop.hardware),
        )
        batches, done = [], 0
        for stages in workshop.batcher.map(
            lambda rows: list(self._craft(crafter, pixels, rows)),
            len(pixels),
            method.attack.group_size(),
        ):
            batches.append(stages)
            done += len(stages[0]["pixels"])
            yield Tick(done / len(pixels))
        for unit, parts in zip([*self.shorter, self], zip(*batches, strict=True), strict=True):
            result = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
            if not unit.done:
                workshop.store.write(unit.key, result)

    def _craft(self, crafter: Crafter, pixels: Tensor, rows: slice) -> Iterator[Result]:
        clean, labels, targets = pixels[rows], self.shard.labels()[rows], self.shard.targets()[rows]
        # From what the attack sees, so that files and the API's tensors get the same draws. Each
        # batch repeats them, so that a transform doesn't depend on the batch size.
        seed = seed_of(self.protocol.seed, tensor_digest([pixels, self.shard.targets()]))
        earlier = [unit.method.attack.gradient_passes() for unit in self.shorter]
        started, model = time.perf_counter(), crafter.model
        model.passes = model.pixels = 0
        for crafted in crafter.craft(clean, labels, targets, self.protocol.eps, seed, earlier):
            figures = visibility(crafted, clean.to(crafted.device)) | {"pixels": crafted}
            spent = {
                "seconds": time.perf_counter() - started,
                "passes": model.passes,
                "surrogate_pixels": model.pixels,
            }
            yield {name: values.cpu() for name, values in figures.items()} | {
                name: torch.tensor([amount]) for name, amount in spent.items()
            }
