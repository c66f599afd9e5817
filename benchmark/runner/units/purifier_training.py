"""The unit that trains a purifier, on pairs that other units have made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

import torch
from torch import Tensor

from benchmark.defenses.lite.file import PurifierCard
from benchmark.defenses.lite.network import COST
from benchmark.defenses.lite.task import Pairs, PurifierTask
from benchmark.files import digest
from benchmark.models.tensor_file import write_network
from benchmark.runner.context import RunContext
from benchmark.runner.units.network import NetworkUnit
from benchmark.runner.units.purifier_pairs import PairsUnit, PurifierSetup
from benchmark.runner.units.unit import Progress
from benchmark.training.card import CurvePoint
from benchmark.training.trainer import Trainer

PAIRS_PER_UNIT = 200


@dataclass(eq=False)
class PurifierUnit(NetworkUnit):
    context: RunContext
    setup: PurifierSetup

    def __post_init__(self) -> None:
        recipe, photos = self.setup.recipe, len(self.setup.data.photos)
        self.held_out = held_out = recipe.held_out_of(photos)
        # A dry run may not have the photos yet.
        rows = (held_out + index % max(1, photos - held_out) for index in range(recipe.pairs))
        parts = [range(held_out), *batched(rows, PAIRS_PER_UNIT)]
        self.pairs = [PairsUnit(self.context, self.setup, [*p], n) for n, p in enumerate(parts)]
        """These must be done first. The first has the held-out photos."""

    @property
    def label(self) -> str:
        return f"Train {self.setup.defense} on {self.setup.guide.model.title}"

    @property
    def cost(self) -> float:
        return self._cost_until(1)

    def fraction(self, trainer: Trainer) -> float:
        return self._cost_until(trainer.progress) / self.cost

    @cached_property
    def key(self) -> str:
        inputs = [unit.key for unit in self.pairs], self.setup.recipe.model_dump()
        return "purifier-" + digest(inputs, self.context.fingerprint(__file__))

    @property
    def file_name(self) -> str:
        return f"{self.setup.defense}.safetensors"

    def pixels(self) -> Tensor:
        return self.setup.data.pixels

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        setup, hardware = self.setup, self.context.hardware
        held_out = Pairs(pixels[: self.held_out], self._attacked(self.pairs[:1]))
        pairs = Pairs(pixels[self.held_out :], self._attacked(self.pairs[1:]))
        guide = setup.load_guide()
        with hardware.seeded(setup.seed):
            task = PurifierTask(setup.recipe, guide, pairs, held_out, setup.eps, hardware)
        yield from self.train(Trainer(task, setup.recipe, setup.seed, hardware))

    def save(self, trainer: Trainer) -> None:
        setup = self.setup
        card = PurifierCard(
            defense=setup.defense,
            settings=setup.recipe.model_dump(mode="json"),
            guide=setup.guide.model.origin,
            guide_sha256=setup.guide.sha256,
            eps=setup.eps,
            size=setup.data.size,
            seed=setup.seed,
            photos=tuple(setup.data.contents),
            curve=tuple(trainer.curve),
            seconds=round(trainer.seconds, 1),
            environment=self.context.environment(),
        )
        write_network(self.path, trainer.task.network, purifier=card.model_dump_json())

    def describe(self, point: CurvePoint) -> str:
        clean, attacked = point.success.values()
        return (
            f"{point.seen:,} images, loss {point.loss:.2f}; held-out images keep their class: "
            f"{clean:.0f}% of clean ones, {attacked:.0f}% of attacked ones"
        )

    def _cost_until(self, progress: float) -> float:
        recipe = self.setup.recipe
        area = recipe.budget * (recipe.crop * self.setup.data.size / 224) ** 2
        unguided = min(progress, recipe.unguided_share)
        guided = (progress - unguided) * (self.setup.guide.model.cost + COST)
        return 1.5 * area * (guided + unguided * COST / 4)

    def _attacked(self, units: Sequence[PairsUnit]) -> Tensor:
        """Read the units' images into one tensor. Concatenating would take twice the memory."""
        size, counts = self.setup.data.size, [len(unit.rows) for unit in units]
        attacked = torch.empty(sum(counts), 3, size, size, dtype=torch.uint8)
        for part, unit in zip(attacked.split(counts), units, strict=True):
            part.copy_(self.context.store.pixels(unit.key))
        return attacked
