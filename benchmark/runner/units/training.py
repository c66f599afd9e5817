"""The unit that trains one generator."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, seed_of
from benchmark.generators.groups import class_vectors, diverse_groups
from benchmark.generators.network import Network
from benchmark.models.tensor_file import write_network
from benchmark.runner.context import RunContext
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.training_set import TrainingSet
from benchmark.runner.units.network import NetworkUnit
from benchmark.runner.units.unit import Progress
from benchmark.training.card import Card, CurvePoint
from benchmark.training.generator_recipe import USUAL_SIZE
from benchmark.training.generator_task import GeneratorTask
from benchmark.training.trainer import Trainer

MAX_AT_ONCE = 12
STEP_BYTES = 100e6
"""A generous estimate of a step's memory for each 224 px image, on ResNet-50 in bf16."""
RESTARTING = "no success by halfway, so starting again from another seed (training.restarts)"


@dataclass(eq=False)
class TrainingUnit(NetworkUnit):
    context: RunContext
    protocol: Protocol
    resolved: ResolvedAttack
    attack: GenerativeAttack
    surrogate: ResolvedModel
    data: TrainingSet
    targets: tuple[int, ...]

    @property
    def label(self) -> str:
        targets = ", ".join(self._target_words)
        return f"Train {self.resolved.label} on {self.surrogate.model.title} for {targets}"

    @property
    def cost(self) -> float:
        images = self.attack.training.work_until(1) * len(self.targets)
        return images * (self.surrogate.model.cost + self.attack.generator.cost())

    @property
    def graphed(self) -> bool:
        """Whether its steps are CUDA graphs. A user's code might wait for the GPU in a step."""
        return (
            self.context.hardware.device.type == "cuda"
            and self.attack.training.compile
            and self.attack.is_built_in()
            and isinstance(self.attack.generator, Network)
            and not (self.surrogate.model.is_users or self.surrogate.model.backbone)
        )

    @property
    def at_once(self) -> int:
        """As many as fit in half of the GPU's memory."""
        if not self.graphed:
            return 1
        recipe, hardware = self.attack.training, self.context.hardware
        images = recipe.batch * (recipe.crop * self.data.size / USUAL_SIZE**2) ** 2
        networks = self.surrogate.model.cost + self.attack.generator.cost() / 4
        step_bytes = STEP_BYTES * images * networks * hardware.dtype.itemsize / 2
        memory: int = torch.cuda.get_device_properties(hardware.device).total_memory
        return max(1, min(MAX_AT_ONCE, int(memory / 2 / (step_bytes + self.data.pixels.nbytes))))

    @cached_property
    def key(self) -> str:
        inputs = self.resolved.key, self.surrogate.key, self.data.contents, self.targets
        settings = self.protocol.eps, self.protocol.seed, self.data.size, self.context.hardware.key
        return "generator-" + digest(inputs, settings, self.context.fingerprint(__file__))

    @property
    def file_name(self) -> str:
        parts = self.resolved.name, self.surrogate.model.name, *self._target_words
        return re.sub(r"[^\w.-]+", "_", "-".join(parts)) + ".safetensors"

    @property
    def _target_words(self) -> list[str]:
        first, *others = map(str, self.targets)
        return [first, *others] if len(others) < 8 else [f"{first} and {len(others)} more"]

    def pixels(self) -> Tensor:
        return self.data.pixels

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        yield from self.train(trainer := self._trainer(pixels, abandoned_at=()))
        while trainer.needs_restart:
            yield Progress(0, RESTARTING, resumed=True)
            stuck = trainer
            trainer = self._trainer(pixels, (*stuck.abandoned_at, stuck.curve[-1].seen))
            trainer.seconds = stuck.seconds
            yield from self.train(trainer)
        if trainer.progress < 1:
            yield Progress(1, "stopped early, since success no longer rises (training.patience)")
        for target in self._card(trainer).unlearned:
            yield Progress(1, f"class {target} was not learned. Raise training.budget")

    def save(self, trainer: Trainer) -> None:
        write_network(self.path, trainer.task.network, card=self._card(trainer).model_dump_json())

    def describe(self, point: CurvePoint) -> str:
        success = f"held-out success {point.mean_success:.0f}%"
        return f"{point.seen:,} images, loss {point.loss:.1f}, {success}"

    def _trainer(self, photos: Tensor, abandoned_at: tuple[int, ...]) -> Trainer:
        attack, hardware = self.attack, self.context.hardware
        surrogate = self.context.keep_loaded(
            self, lambda: self.surrogate.surrogate(hardware, attack)
        )
        seed = seed_of(self.protocol.seed, self.targets) + len(abandoned_at)
        classes, eps = self.surrogate.model.classes, self.protocol.eps / 255
        with hardware.seeded(seed):
            task = GeneratorTask(attack, surrogate, classes, photos, self.targets, eps, hardware)
        recipe = attack.training
        return Trainer(task, recipe, seed, hardware, self.graphed, abandoned_at, recipe.restarts)

    def _card(self, trainer: Trainer) -> Card:
        model = self.surrogate.model
        return Card(
            attack=self.resolved.base,
            settings=self.attack.model_dump(mode="json"),
            surrogate=model.origin,
            surrogate_sha256=self.surrogate.sha256,
            defense_settings=model.defense_settings,
            classes=model.classes,
            targets=self.targets,
            eps=self.protocol.eps,
            size=self.data.size,
            seed=self.protocol.seed,
            photos=tuple(self.data.contents),
            curve=tuple(trainer.curve),
            abandoned_at=trainer.abandoned_at,
            seconds=round(trainer.seconds, 1),
            environment=self.context.environment(),
        )

    def fraction(self, trainer: Trainer) -> float:
        recipe = self.attack.training
        return recipe.work_until(trainer.progress) / recipe.work_until(1)


def plan_training(
    context: RunContext,
    protocol: Protocol,
    resolved: ResolvedAttack,
    surrogate: ResolvedModel,
    data: TrainingSet,
    targets: Sequence[int],
) -> list[TrainingUnit]:
    """Return a unit for each generator that these targets need."""
    attack, model = resolved.instance, surrogate.model
    if not isinstance(attack, GenerativeAttack):
        raise BenchmarkError(
            f"{resolved.title} has nothing to train. Choose cda, c-gsp, lfaa or lfaa-plus."
        )
    size = attack.generator.group if attack.generator.conditional else 1
    targets = sorted(targets)
    # Only a dry run gets here without the weights, and it needs only the groups' sizes.
    if 1 < size < len(targets) and not model.download:
        groups = diverse_groups(targets, size, class_vectors(model.load(), model.classes))
    else:
        groups = [tuple(targets[start : start + size]) for start in range(0, len(targets), size)]
    return [TrainingUnit(context, protocol, resolved, attack, surrogate, data, g) for g in groups]
