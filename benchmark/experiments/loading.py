"""Reading the files, attacks and models that a run's settings name, to make its Protocol."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmark.attack.interface import Attack
from benchmark.data.classes import IMAGENET_CLASSES, is_index, read_names
from benchmark.data.sets import label_texts
from benchmark.defenses.lookup import defenses_in
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.attack_lookup import attack_class
from benchmark.experiments.files import (
    Experiment,
    Layer,
    attack_references,
    read_profile,
    read_recipe,
)
from benchmark.experiments.layers import Layers
from benchmark.experiments.protocol import Protocol
from benchmark.experiments.resolve import Definitions, resolve, with_targets
from benchmark.parsing import base_of, parse_override
from benchmark.training.generator_file import read_card


def load_protocol(
    experiment: Experiment,
    profile: str,
    options: Layer,
    overrides: Sequence[str] = (),
    count_classes: Callable[[Protocol], int] = lambda _: IMAGENET_CLASSES,
    instances: Mapping[str, Attack] | None = None,
) -> Protocol:
    """`options` are fields of the Protocol, and `overrides` the `KEY=VALUE` texts of `--set`.

    `count_classes` asks the protocol's models. `instances` are attacks passed from Python.
    """
    typed = [options, *map(parse_override, overrides)]
    layers = Layers.of(experiment, profile, read_profile(profile), typed)
    fields = layers.fields
    if "data" not in fields:
        raise BenchmarkError(
            f"The {profile} profile needs ImageNet. Give its folder as --data and --train-data."
        )
    if isinstance(file := fields.get("classes"), str):
        layers.options.append({"classes": read_names(Path(file).expanduser())})
    protocol = resolve(layers, _read_definitions(layers, instances or {}))
    count = count_classes(protocol)
    return with_targets(
        protocol, layers, count, protocol.classes or _names_in_data(protocol.data, count)
    )


def _read_definitions(layers: Layers, instances: Mapping[str, Attack]) -> Definitions:
    references = attack_references()

    def find(name: str) -> type[Attack] | Attack:
        if name in instances:
            return instances[name]
        if name not in references and ":" not in name:
            raise unknown("attack", name, references, ", torchattacks:NAME or FILE.py:name")
        return attack_class(references.get(name, name))

    names = map(base_of, (*layers.string_list("attacks"), *layers.string_list("direct_attacks")))
    models = *layers.string_list("surrogates"), *layers.string_list("victims")
    return Definitions(
        references,
        # Ours come first, since a user's file may be named like one of our packages.
        attacks={name: find(name) for name in sorted(names, key=lambda name: ":" in name)},
        defenses=[kind for model in models for kind in defenses_in(model)],
        recipe=read_recipe(str(layers.fields.get("recipe", "paper"))),
        cards=[read_card(Path(file).expanduser()) for file in layers.string_list("generators")],
    )


def _names_in_data(data: str, count: int) -> list[str]:
    """A model that isn't ImageNet's was most likely trained on these folders, in sorted order."""
    if count == IMAGENET_CLASSES:
        return []
    names = label_texts(data)
    return names if len(names) == count and not all(map(is_index, names)) else []
