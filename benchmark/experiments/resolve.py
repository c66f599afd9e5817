"""Profile + experiment + options → Protocol. Each overrides the one before it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import read_card
from benchmark.attack.interface import Attack
from benchmark.attack.lookup import attack_class
from benchmark.attack.recipe import Recipe
from benchmark.data.classes import IMAGENET_CLASSES, Classes, is_index, read_names
from benchmark.data.sets import label_texts
from benchmark.defenses.lookup import SETTINGS as DEFENSE_SETTINGS
from benchmark.defenses.lookup import defenses_in
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.files import (
    Experiment,
    Layer,
    attack_references,
    read_profile,
    read_recipe,
)
from benchmark.experiments.protocol import AttackChoice, Protocol
from benchmark.experiments.spelling import base_of, parse_override, settings_of

TRAINING = "training"
"""The table of settings that every generative attack takes, which keeps their budgets equal."""

CountClasses = Callable[[Protocol], int]


def resolve(
    experiment: Experiment,
    profile: str,
    options: Layer,
    overrides: Sequence[str] = (),
    count_classes: CountClasses = lambda _: IMAGENET_CLASSES,
) -> Protocol:
    """`options` are fields of the Protocol, and `overrides` the `KEY=VALUE` texts of `--set`.

    What a class's name means depends on the models, which `count_classes` looks at.
    """
    defaults = read_profile(profile)
    written = [experiment.layer, experiment.profiles.get(profile, {})]
    typed = [options, *map(parse_override, overrides)]
    fields = _fields([defaults, *written, *typed])
    if "data" not in fields:
        raise BenchmarkError(
            f"The {profile} profile needs ImageNet. Give its folder as --data and --train-data."
        )
    if fields.get("assignment") == "own" and "targets" in options:
        raise BenchmarkError(
            "With assignment=own the label table gives the targets. Drop --target."
        )

    # A generator's file brings the settings that it was trained with.
    cards = [read_card(Path(file).expanduser()) for file in _texts(fields, "generators")]
    chosen = [*({card.attack: card.settings} for card in cards), *typed]
    recipe = {TRAINING: read_recipe(str(fields.pop("recipe", "paper")))}
    ours = [recipe, defaults, *(written if experiment.name else ())]
    theirs = [*(() if experiment.name else written), *chosen]
    names = list(dict.fromkeys(_texts(fields, "attacks")))
    fields["attacks"] = [_choose(name, ours, theirs) for name in names]
    used = [kind for victim in _texts(fields, "victims") for kind in defenses_in(victim)]
    fields["defenses"] = {
        kind: settings.parse(_table([*ours, *theirs], kind), owner=kind).model_dump(mode="json")
        for kind, settings in DEFENSE_SETTINGS.items()
        if kind in used
    }

    tables = [*map(base_of, names), *fields["defenses"]]
    generative = any(issubclass(_class_of(name), GenerativeAttack) for name in names)
    _refuse_stray_tables(typed, [*tables, TRAINING] if generative else tables)
    _refuse_stray_tables(written, [*tables, *attack_references(), *DEFENSE_SETTINGS, TRAINING])

    targets = [] if fields.get("assignment") == "own" else _texts(fields, "targets")
    if isinstance(file := fields.get("classes"), str):
        fields["classes"] = read_names(Path(file).expanduser())
    draft = Protocol.parse(fields | {"targets": []})
    if not (targets or draft.assignment == "own"):
        raise BenchmarkError("Name the class to aim at, with --target.")
    count = count_classes(draft)
    fields["classes"] = draft.classes or _names_in_data(draft.data, count)
    fields["targets"] = [Classes.of(count, fields["classes"]).find(text) for text in targets]
    return Protocol.parse(fields)


def _fields(layers: list[Layer]) -> Layer:
    return {
        key: value
        for layer in layers
        for key, value in layer.items()
        if key in Protocol.model_fields or not isinstance(value, dict)
    }


def _choose(name: str, ours: list[Layer], theirs: list[Layer]) -> AttackChoice:
    """`ours` are the layers that ship, and `theirs` those that the user wrote."""
    base, kind = base_of(name), _class_of(name)
    settings = _table([*ours, *theirs], base)
    if issubclass(kind, GenerativeAttack):
        for layer in (*ours, *theirs):
            Recipe.parse(_table([layer], TRAINING), owner=TRAINING)
        defaults = _table(ours, base) if kind.has_own_recipe else _table(ours, TRAINING, base)
        # What is meant for every generator passes by one that has no such part.
        idle = set(kind.fixed) - settings.keys()
        settings = defaults | _table(theirs, TRAINING, base)
        settings = {key: value for key, value in settings.items() if key not in idle}
    attack = kind.parse(settings | settings_of(name), owner=base)
    return AttackChoice(
        name=name, reference=_reference(base), settings=attack.model_dump(mode="json")
    )


def _table(layers: list[Layer], *names: str) -> dict[str, Any]:
    tables = (layer.get(name) for layer in layers for name in names)
    return {k: v for table in tables if isinstance(table, dict) for k, v in table.items()}


def _class_of(name: str) -> type[Attack]:
    return attack_class(_reference(base_of(name)))


def _reference(name: str) -> str:
    known = attack_references()
    if name not in known and ":" not in name:
        raise unknown("attack", name, known, ", torchattacks:NAME or FILE.py:name")
    return known.get(name, name)


def _names_in_data(data: str, count: int) -> list[str]:
    """A model that isn't ImageNet's was most likely trained on these folders, in this order."""
    if count == IMAGENET_CLASSES:
        return []
    names = label_texts(data)
    return names if len(names) == count and not all(map(is_index, names)) else []


def _texts(fields: Layer, key: str) -> list[str]:
    values = fields.get(key, [])
    if not isinstance(values, list | tuple):
        raise BenchmarkError(f"'{key}' must be a list, such as [{values!r}].")
    return [str(value) for value in values]


def _refuse_stray_tables(layers: list[Layer], known: list[str]) -> None:
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and key not in known:
                raise unknown("attack or defense to configure", key, dict.fromkeys(known))
