"""The unit that attacks one shard of images."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, cast

import torch
from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.models.weights import tensor_digest
from benchmark.runner.context import RunContext
from benchmark.runner.crafter import Crafter, GeneratorFile
from benchmark.runner.distortion import distortion
from benchmark.runner.pairs import Shard
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.units.unit import Progress, Unit

Result = dict[str, Tensor]

STEPS_BETWEEN_REPORTS = 10


class Crafted(NamedTuple):
    images: float
    """How many of the shard's images are done. An unfinished one counts by its share of steps."""
    results: Sequence[Result] = ()
    """At the end of a batch: the shorter units' results, and then this unit's."""


@dataclass(eq=False)
class CraftingUnit(Unit):
    context: RunContext
    protocol: Protocol
    attack: ResolvedAttack
    surrogate: ResolvedModel | None
    generators: Sequence[GeneratorFile]
    shard: Shard
    shorter: Sequence["CraftingUnit"] = ()
    """The same attack with fewer steps, shortest first. This unit stores their results too."""

    @property
    def label(self) -> str:
        on = f" on {self.surrogate.model.title}" if self.surrogate else ""
        return f"Craft {self.attack.label}{on}"

    @property
    def cost(self) -> float:
        attack = self.attack.instance
        forward = attack.generator.cost() / 3 if isinstance(attack, GenerativeAttack) else 0.05
        gradients = attack.gradient_passes() * self.surrogate.model.cost if self.surrogate else 0
        return len(self.shard.pairs) * (gradients + forward) * (self.shard.size / 224) ** 2

    @cached_property
    def key(self) -> str:
        generators = [generator.key for generator in self.generators]
        inputs = self.attack.key, self.surrogate and self.surrogate.key, generators, self.shard.key
        protocol = self.protocol
        settings = protocol.goal, protocol.eps, protocol.seed, self.context.hardware.key
        return "images-" + digest(inputs, settings, self.context.fingerprint(__file__))

    def pixels(self) -> Tensor:
        return self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        batches, start = [], 0
        for done, results in self.craft(pixels):
            if results:
                clean, start = pixels[start : int(done)], int(done)
                batches.append([_with_distortion(result, clean) for result in results])
            yield Progress(done / len(pixels))
        for unit, parts in zip([*self.shorter, self], zip(*batches, strict=True), strict=True):
            result = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
            if not unit.done:
                self.context.store.write(unit.key, result)

    def craft(self, pixels: Tensor) -> Iterator[Crafted]:
        context, attack = self.context, self.attack.instance
        load = partial(Crafter.load, attack, self.surrogate, self.generators, context.hardware)
        crafter = context.keep_loaded((self.attack.name, self.surrogate), load)
        # The seed comes from the pixels, so that files and tensors give the same result. Every
        # batch starts from it, so that a random transform doesn't depend on the batch size.
        seed = seed_of(self.protocol.seed, tensor_digest([pixels, self.shard.targets()]))
        craft_batch = partial(self._craft_batch, crafter, seed, pixels)
        return context.batcher.chain(craft_batch, len(pixels), attack.group_size())

    def _craft_batch(
        self, crafter: Crafter, seed: int, pixels: Tensor, rows: slice
    ) -> Iterator[Crafted]:
        targets = self.shard.targets()[rows] if self.protocol.goal == "targeted" else None
        batch = pixels[rows], self.shard.labels()[rows], targets
        kept = [cast(SteppedAttack, unit.attack.instance).steps for unit in self.shorter]
        earlier = sorted({*kept, *_reported_steps(crafter.attack)})
        started, model = time.perf_counter(), crafter.model
        model.passes = model.pixels = 0
        results = []
        snapshots = crafter.craft(*batch, self.protocol.eps, seed, earlier)
        for step, checked in zip([*earlier, None], snapshots, strict=True):
            if step is None or step in kept:
                crafted, seconds = checked(), time.perf_counter() - started
                cost = {
                    "seconds": seconds,
                    "passes": model.passes,
                    "surrogate_pixels": model.pixels,
                }
                results.append({"pixels": crafted} | {k: torch.tensor([cost[k]]) for k in cost})
            if step is not None:
                share = step / cast(SteppedAttack, crafter.attack).steps
                yield Crafted(rows.start + share * (rows.stop - rows.start))
        yield Crafted(rows.stop, results)


def _reported_steps(attack: Attack) -> range:
    """Return the steps after which the progress bar moves. A user's class may override `craft`."""
    if isinstance(attack, SteppedAttack) and attack.is_built_in():
        return range(STEPS_BETWEEN_REPORTS, attack.steps, STEPS_BETWEEN_REPORTS)
    return range(0)


def _with_distortion(result: Result, clean: Tensor) -> Result:
    crafted = result["pixels"]
    measured = result | distortion(crafted, clean.to(crafted.device))
    return {name: values.cpu() for name, values in measured.items()}
