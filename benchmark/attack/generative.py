"""The base class of attacks that train a generator, and then craft an image in one forward pass."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr
from torch import Tensor, nn

from benchmark.attack.budget import leaky_project, project
from benchmark.attack.filters import blur
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Attack, AttackError, Batch, Surrogate
from benchmark.attack.losses import LOSSES, colour_shift
from benchmark.training.generator_settings import GeneratorSettings


class GenerativeAttack(GeneratorSettings, Attack):
    """A subclass defines `compose`. It may set other defaults for `generator` and `training`."""

    uses_profile_recipe: ClassVar[bool] = True
    """If not, it keeps its own recipe, which must be quick: it also trains without --train-data."""

    smooth: bool = False
    """Whether the generator's output is blurred by a 3×3 Gaussian, as in C-GSP."""

    _generators: Sequence[Generator] = PrivateAttr(())

    @abstractmethod
    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        """Combine clean images with the generator's output, `pattern`, which is in [-1, 1]."""

    def network(self, classes: int, targets: Sequence[int]) -> nn.Module:
        """Return a new module from images and targets to patterns in [-1, 1]."""
        return self.generator.build(classes, targets)

    def generator_inputs(self, images: Tensor, targets: Tensor, eps: float) -> tuple[Tensor, ...]:
        return images, targets

    def generate(
        self, generator: Callable[..., Tensor], images: Tensor, targets: Tensor, eps: float
    ) -> Tensor:
        """Return adversarial images before their projection onto the ε-ball."""
        pattern = generator(*self.generator_inputs(images, targets, eps))
        if self.smooth:
            pattern = blur(pattern, size=3, sigma=1)
        return self.compose(images, pattern, eps)

    def training_loss(
        self,
        generator: Callable[..., Tensor],
        model: Surrogate,
        images: Tensor,
        targets: Tensor,
        eps: float,
    ) -> tuple[Tensor, Tensor]:
        """Return each image's loss, and the batch's penalty for shifting colours."""
        generated = self.generate(generator, images, targets, eps)
        logits = model(leaky_project(generated, images, eps, self.training.leak))
        return LOSSES[self.training.loss](logits, targets), colour_shift(generated - images, eps)

    def perturb(
        self, generator: Callable[..., Tensor], images: Tensor, targets: Tensor, eps: float
    ) -> Tensor:
        return project(self.generate(generator, images, targets, eps), images, eps)

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        images, targets = batch.images.clone(), batch.targets.tolist()
        remaining = set(targets)
        for generator in self._generators:
            classes = remaining.intersection(generator.targets)
            remaining -= classes
            if rows := [row for row, target in enumerate(targets) if target in classes]:
                clean = batch.images[rows]
                images[rows] = self.perturb(generator, clean, batch.targets[rows], batch.eps)
        if remaining:
            learned = {target for generator in self._generators for target in generator.targets}
            raise AttackError(
                f"{self.title} has generators for the classes {sorted(learned)}, and none for "
                f"{min(remaining)}. Make one with `benchmark train`."
            )
        return images

    def using(self, generators: Sequence[Generator]) -> Self:
        """Return a copy that crafts each image with the first generator that has its target."""
        attack = self.model_copy()
        attack._generators = generators
        return attack

    def gradient_passes(self) -> int:
        return 0

    def shipped(self) -> list[Path]:
        """Return the files in the `generators` folder beside the attack's own file."""
        folder = Path(inspect.getfile(type(self))).with_name("generators")
        return sorted(folder.glob("*.safetensors"))

    def mismatches(self, trained: Self, shipped: bool) -> dict[str, Any]:
        """Return this attack's settings that differ from those a generator was `trained` with."""
        theirs = trained.model_dump() | {"compile": self.training.compile}  # It only saves time.
        return {k: value for k, value in self.model_dump().items() if value != theirs.get(k)}

    @classmethod
    def user_definitions(cls) -> set[str]:
        """Return the names of the settings and methods that a user's subclass defines."""
        subclasses = takewhile(lambda base: base is not GenerativeAttack, cls.__mro__)
        users = (c for c in subclasses if not (issubclass(c, Attack) and c.is_built_in()))
        return {name for c in users for name in (*vars(c), *inspect.get_annotations(c))}

    def takes_fast_surrogate(self) -> bool:
        # Only these two methods get the surrogate, so no other can depend on its layers.
        return self.fast_surrogate or self.user_definitions().isdisjoint({"craft", "training_loss"})
