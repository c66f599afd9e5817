"""A generator's architecture and its training recipe, as two fields of an attack.

Users write all settings at one level, as in `lfaa.width=16` and `lfaa.lr=0.04`, and runs and
generator files store them that way. This class sorts them into the two fields, and back.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import model_serializer, model_validator

from benchmark.errors import BenchmarkError, unknown
from benchmark.generators.architecture import Architecture
from benchmark.generators.network import Network
from benchmark.generators.texture import Texture
from benchmark.settings import Settings
from benchmark.training.card import Card
from benchmark.training.generator_recipe import GeneratorRecipe, StandardRecipe

MAX_BATCH_TIMES_WIDTH = 256 * 64


class SharedSettings(StandardRecipe, Network, Texture):
    """All that `--set training.NAME` accepts. Each attack takes those that it has."""

    generator: Literal["network", "texture"] = "network"


class GeneratorSettings(Settings):
    architectures: ClassVar[tuple[type[Architecture], ...]] = (Network, Texture)
    """Those that the setting `generator` can choose by name."""

    generator: Architecture = Network()
    training: GeneratorRecipe = StandardRecipe()

    @classmethod
    def defaults(cls, generator: object = None) -> dict[str, Any]:
        """Return the defaults at one level, with those of the architecture called `generator`."""
        own = super().defaults()
        return _flatten(own | {"generator": cls._architecture(generator)})

    @classmethod
    def applicable(cls, settings: Mapping[str, Any], generator: object = None) -> dict[str, Any]:
        """Return `settings` without those that only other architectures or recipes have."""
        has_choice = len(cls.architectures) > 1
        known = cls.defaults(generator) if has_choice else cls.defaults().keys() - {"generator"}
        foreign = SharedSettings.model_fields.keys() - known
        return {name: value for name, value in settings.items() if name not in foreign}

    @classmethod
    def from_card(cls, card: Card) -> Self:
        """Return the attack that a generator was trained for. Formats 1 and 2 list all settings."""
        return cls.parse(cls.applicable(card.settings, card.settings.get("generator")))

    def non_defaults(self) -> dict[str, Any]:
        defaults = self.defaults(self.generator.name) | {"generator": self._architecture().name}
        return {k: value for k, value in self.model_dump().items() if value != defaults[k]}

    @classmethod
    def _architecture(cls, name: object = None) -> Architecture:
        """Return the default architecture, or the one called `name` with its defaults."""
        default: Architecture = cls.model_fields["generator"].default
        if not isinstance(default, Architecture):
            raise BenchmarkError(f"In {cls.__name__}, write `generator: Architecture = Texture()`.")
        if name in (None, default.name):
            return default
        kinds = {kind.name: kind for kind in cls.architectures}
        if str(name) not in kinds:
            raise unknown("generator", str(name), kinds)
        return kinds[str(name)](conditional=default.conditional, group=default.group)

    @model_validator(mode="before")
    @classmethod
    def _nest(cls, given: dict[str, Any]) -> dict[str, Any]:
        # A subclass may also give a default at one level, as in `lr: float = 0.5`.
        own = super().defaults()
        values = {name: own[name] for name in own.keys() & SharedSettings.model_fields} | given
        parts = {
            "generator": values["generator"],
            "training": given.get("training", own["training"]),
        }
        if not isinstance(parts["generator"], Architecture):
            parts["generator"] = cls._architecture(given.get("generator"))
        rest = dict(given)
        for field, part in parts.items():
            changes = {name: values[name] for name, _ in part if name in values}
            rest = {k: value for k, value in rest.items() if k in own or k not in changes}
            rest[field] = part.model_validate(dict(part) | changes)
        for name in rest.keys() & SharedSettings.model_fields.keys() - own.keys():
            raise BenchmarkError(f"'{name}' doesn't apply to this generator. Leave it out.")
        return rest

    @model_validator(mode="after")
    def _refuse_huge_steps(self) -> Self:
        network, batch = self.generator, self.training.batch
        if isinstance(network, Network) and batch * network.width > MAX_BATCH_TIMES_WIDTH:
            raise BenchmarkError(
                f"A batch of {batch} at width {network.width} fits in no machine's memory. "
                f"The limit of batch × width is {MAX_BATCH_TIMES_WIDTH:,}."
            )
        return self

    @model_serializer
    def _serialise(self) -> dict[str, Any]:
        return _flatten(dict(self))


def _flatten(fields: dict[str, Any]) -> dict[str, Any]:
    generator, training = fields.pop("generator"), fields.pop("training")
    # The architecture's own settings come first, since a table has room to show only the first.
    own = {name: value for name, value in generator if name not in Architecture.model_fields}
    return {"generator": generator.name, **own, **dict(generator), **dict(training), **fields}
