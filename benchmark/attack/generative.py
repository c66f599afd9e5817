"""Attacks that train a generator once, and then craft an image in one forward pass."""

import inspect
from abc import abstractmethod
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, Self

from pydantic import PrivateAttr, model_validator
from torch import Tensor

from benchmark.attack.budget import project
from benchmark.attack.filters import blur
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Attack, AttackError, Batch, Surrogate
from benchmark.attack.recipe import Recipe


class GenerativeAttack(Recipe, Attack):
    """These attacks differ in `compose`, and in the recipe that their authors train with."""

    has_own_recipe: ClassVar[bool] = False
    """If so, profiles leave its recipe alone, and it is quick enough to train unasked."""

    fixed: ClassVar[Collection[str]] = ()
    """The settings of a recipe that have no bearing on it, and so can't be changed."""

    smooth: bool = False
    """Whether the generator's output is blurred by a 3×3 Gaussian, as in C-GSP."""

    _generators: Sequence[Generator] = PrivateAttr(())

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        for name in self.fixed:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise AttackError(f"'{name}' has no bearing on {self.title}. Leave it out.")
        return self

    @classmethod
    def users_definitions(cls) -> set[str]:
        """The names of the settings and methods that a user's subclass defines."""
        subclasses = takewhile(lambda base: base is not GenerativeAttack, cls.__mro__)
        own = (c for c in subclasses if not (issubclass(c, Attack) and c.is_built_in()))
        return {name for c in own for name in (*vars(c), *inspect.get_annotations(c))}

    def takes_fast_surrogate(self) -> bool:
        """A user's generator never sees the surrogate, except in these two methods."""
        return self.fast_surrogate or self.users_definitions().isdisjoint({"craft", "teacher"})

    @abstractmethod
    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        """How a generator's `pattern`, in [-1, 1], becomes an image."""

    def propose(self, generator: Generator, images: Tensor, targets: Tensor, eps: float) -> Tensor:
        """The one path from generator to image, in training and in use, short of the projection."""
        pattern = generator(images, targets)
        if self.smooth:
            pattern = blur(pattern, size=3, sigma=1)
        return self.compose(images, pattern, eps)

    def using(self, generators: Sequence[Generator]) -> Self:
        """A copy that crafts with these generators."""
        attack = self.model_copy()
        attack._generators = generators
        return attack

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        learned = {target for generator in self._generators for target in generator.targets}
        if strangers := set(batch.targets.tolist()) - learned:
            raise AttackError(
                f"{self.title} has generators for the classes {sorted(learned)}, and none for "
                f"{min(strangers)}. Make one with `benchmark train`."
            )
        images = batch.images.clone()
        # In reverse, so that where two know a class the first has the last word.
        for generator in reversed(self._generators):
            rows = [i for i, t in enumerate(batch.targets.tolist()) if t in generator.targets]
            if rows:
                clean, targets = batch.images[rows], batch.targets[rows]
                images[rows] = self.propose(generator, clean, targets, batch.eps)
        return project(images, batch.images, batch.eps)

    def gradient_passes(self) -> int:
        return 0

    def misfits(self, trained: Self, shipped: bool) -> list[str]:
        """The settings that a generator `trained` with others fails to honour."""
        return [f"{name}={value}" for name, value in self if value != getattr(trained, name)]

    def departures(self) -> list[str]:
        idle = ("width", "blocks", "dropout") if self.generator == "texture" else ()
        return [text for text in super().departures() if text.partition("=")[0] not in idle]

    def shipped(self) -> list[Path]:
        """The files in the `generators` folder beside the attack's own file."""
        folder = Path(inspect.getfile(type(self))).with_name("generators")
        return sorted(folder.glob("*.safetensors"))
