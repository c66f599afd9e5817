"""A run's settings come in layers: the profile, the experiment file, and the user's options."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from benchmark.data.sets import BUILT_IN
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.files import Experiment, Layer
from benchmark.experiments.protocol import Protocol


@dataclass(frozen=True)
class Layers:
    """A later layer overrides an earlier one. The three lists are in that order."""

    built_in: list[Layer]
    """The profile, and the experiment if it is one of this project's."""
    file: list[Layer]
    """The experiment if it is the user's file."""
    options: list[Layer]

    @classmethod
    def of(
        cls, experiment: Experiment, profile_name: str, profile: Layer, options: list[Layer]
    ) -> Self:
        refuse_conflicts(options)
        written = [experiment.layer, experiment.profiles.get(profile_name, {})]
        if experiment.name:  # Only this project's experiments have one.
            built_in, file = [profile, *written], []
        else:
            built_in, file = [profile], written
        # A built-in choice of rows is meant for the image set that comes with it.
        default_data = merge_fields(built_in).get("data")
        data = merge_fields([*file, *options]).get("data", default_data)
        if default_data is not None and data != default_data:
            built_in.append({"images": None})
            if data not in BUILT_IN and "data" in profile:
                built_in.append({"max_images": None})
        return cls(built_in, file, options)

    @property
    def fields(self) -> Layer:
        fields = merge_fields([*self.built_in, *self.file, *self.options])
        stand_ins = merge_settings(self.options, "stand_ins")  # Each `--set` is a layer.
        return fields | {"stand_ins": stand_ins} if stand_ins else fields

    @property
    def user_fields(self) -> Layer:
        """The fields that the user set, in a file or with options."""
        return merge_fields([*self.file, *self.options])

    def string_list(self, key: str) -> list[str]:
        """Return a field that is a list, without repeats."""
        values = self.fields.get(key, [])
        if not isinstance(values, list | tuple):
            raise BenchmarkError(f"'{key}' must be a list, such as [{values!r}].")
        return list(dict.fromkeys(map(str, values)))

    def image_range(self, protocol: Protocol) -> str | None:
        """Return the protocol's `images`, shortened if a later layer sets `max_images`."""
        layers = reversed([*self.built_in, *self.file, merge_fields(self.options)])
        setting_either = (layer for layer in layers if "images" in layer or "max_images" in layer)
        last: Layer = next(setting_either, {})
        if protocol.images is None or protocol.max_images is None or "images" in last:
            return protocol.images
        rows = protocol.rows
        return f"{rows.start}:{min(rows.stop, rows.start + protocol.max_images)}"


def merge_fields(layers: Sequence[Layer]) -> Layer:
    """Merge everything except the tables of attacks' and defenses' settings."""
    return {
        key: value
        for layer in layers
        for key, value in layer.items()
        if key in Protocol.model_fields or not isinstance(value, dict)
    }


def merge_settings(layers: Sequence[Layer], *names: str) -> dict[str, Any]:
    """Merge the TOML tables `names`, such as `lfaa`. In a layer, a later name overrides."""
    tables = (layer.get(name) for layer in layers for name in names)
    return {k: v for table in tables if isinstance(table, dict) for k, v in table.items()}


def refuse_unknown_tables(layers: Sequence[Layer], known: Sequence[str]) -> None:
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and key not in known:
                raise unknown("attack or defense to configure", key, dict.fromkeys(known))


def refuse_conflicts(options: Sequence[Layer]) -> None:
    """Refuse options that give one setting two different values."""
    first_values: dict[str, Any] = {}
    for layer in options:
        for name, value in _dotted_items(layer):
            first = first_values.setdefault(name, value)
            if str(first) != str(value):
                raise BenchmarkError(
                    f"'{name}' is given as both {first} and {value}, and takes one value. "
                    "Run the command once for each."
                )


def _dotted_items(layer: Layer) -> Iterator[tuple[str, Any]]:
    """Yield each value with its name as `--set` spells it, such as `eps` or `logits.steps`."""
    for key, value in layer.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{setting}", entry) for setting, entry in value.items())
        else:
            yield key, value
