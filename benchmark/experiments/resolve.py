"""Profile + experiment + options → Protocol. Each overrides the one before it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import read_card
from benchmark.attack.interface import Attack
from benchmark.attack.lookup import attack_class
from benchmark.attack.recipe import Recipe
from benchmark.data.classes import IMAGENET_CLASSES, Classes, imagenet, is_index, read_names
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
from benchmark.experiments.layers import (
    merged_fields,
    merged_table,
    refuse_conflicts,
    refuse_stray_tables,
    rows_within_limit,
    without_our_limits,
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
    written = [experiment.layer, experiment.profiles.get(profile, {})]
    typed = [options, *map(parse_override, overrides)]
    refuse_conflicts(typed)
    # `ours` are the layers that ship, and `theirs` those that the user wrote.
    own_file = [] if experiment.name else written
    ours = [read_profile(profile), *(written if experiment.name else ())]
    ours = without_our_limits(ours, [*own_file, *typed])
    fields = merged_fields([*ours, *own_file, *typed])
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
    theirs = [*own_file, *({card.attack: card.settings} for card in cards), *typed]
    ours = [{TRAINING: read_recipe(str(fields.pop("recipe", "paper")))}, *ours]
    names = []
    for key in ("attacks", "direct_attacks"):
        names += (listed := list(dict.fromkeys(_texts(fields, key))))
        fields[key] = [_choose(name, ours, theirs) for name in listed]
    used = [kind for victim in _texts(fields, "victims") for kind in defenses_in(victim)]
    fields["defenses"] = {
        kind: settings.parse(merged_table([*ours, *theirs], kind), owner=kind).model_dump(
            mode="json"
        )
        for kind, settings in DEFENSE_SETTINGS.items()
        if kind in used
    }

    tables = [*map(base_of, names), *fields["defenses"]]
    generative = any(issubclass(_class_of(name), GenerativeAttack) for name in names)
    refuse_stray_tables(typed, [*tables, TRAINING] if generative else tables)
    refuse_stray_tables(written, [*tables, *attack_references(), *DEFENSE_SETTINGS, TRAINING])

    targets = [] if fields.get("assignment") == "own" else _texts(fields, "targets")
    if isinstance(file := fields.get("classes"), str):
        fields["classes"] = read_names(Path(file).expanduser())
    draft = Protocol.parse(fields | {"targets": []})
    fields["images"] = rows_within_limit(draft, [*ours, *own_file, merged_fields(typed)])
    if not (targets or draft.assignment in ("own", "random")):
        raise BenchmarkError("Name the class to aim at, with --target.")
    count = count_classes(draft)
    fields["classes"] = draft.classes or _names_in_data(draft.data, count)
    classes = Classes.of(count, fields["classes"])
    # Our experiments' targets are ImageNet's classes.
    has_targets = "targets" in merged_fields(theirs) or classes is imagenet()
    if draft.assignment == "random" and not (targets and has_targets):
        fields["targets"] = list(range(count))
    else:
        fields["targets"] = [classes.find(text) for text in targets]
    return Protocol.parse(fields)


def _choose(name: str, ours: list[Layer], theirs: list[Layer]) -> AttackChoice:
    base, kind = base_of(name), _class_of(name)
    settings = merged_table([*ours, *theirs], base)
    if issubclass(kind, GenerativeAttack):
        for layer in (*ours, *theirs):
            Recipe.parse(merged_table([layer], TRAINING), owner=TRAINING)
        # What is meant for every generator passes by one that has no such part.
        idle = set(kind.fixed) - settings.keys()
        settings = _default_recipe(kind, base, ours, theirs) | merged_table(theirs, TRAINING, base)
        settings = {key: value for key, value in settings.items() if key not in idle}
    attack = kind.parse(settings | settings_of(name), owner=base)
    return AttackChoice(
        name=name, reference=_reference(base), settings=attack.model_dump(mode="json")
    )


def _default_recipe(
    kind: type[GenerativeAttack], name: str, ours: list[Layer], theirs: list[Layer]
) -> dict[str, Any]:
    """The profile's, except for an attack that brings its own."""
    if kind.has_own_recipe:
        return merged_table(ours, name)
    recipe, defined = merged_table(ours, TRAINING, name), kind.users_definitions()
    is_users = not defined.isdisjoint({*Recipe.model_fields, "network", "optimiser_for"})
    if not is_users or "recipe" in merged_fields(theirs):
        return recipe
    # The profile still says how long to train, unless the user's class does.
    return {key: value for key, value in recipe.items() if key == "budget" and key not in defined}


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
