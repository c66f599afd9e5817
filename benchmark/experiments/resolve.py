"""Profile + experiment + options → Protocol. Each overrides the one before it."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import read_card
from benchmark.attack.lookup import attack_class
from benchmark.attack.recipe import Recipe
from benchmark.data.classes import find_class
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.files import Experiment, Layer, attack_references, read_profile
from benchmark.experiments.protocol import AttackChoice, Protocol

TRAINING = "training"
"""The table of settings that every generative attack takes, which keeps their budgets equal."""


def resolve(
    experiment: Experiment, profile: str, options: Layer, overrides: Sequence[str] = ()
) -> Protocol:
    """`options` are fields of the Protocol, and `overrides` the `KEY=VALUE` texts of `--set`."""
    written = [experiment.layer, experiment.profiles.get(profile, {})]
    defaults = [read_profile(profile), *written]
    typed = [options, *map(_parse_override, overrides)]
    fields = {
        key: value
        for layer in (*defaults, *typed)
        for key, value in layer.items()
        if key in Protocol.model_fields or not isinstance(value, dict)
    }
    if "data" not in fields:
        raise BenchmarkError(
            f"The {profile} profile needs ImageNet. Give its folder as --data and --train-data."
        )

    if fields.get("assignment") == "own" and "targets" in options:
        raise BenchmarkError(
            "With assignment=own the label table gives the targets. Drop --target."
        )

    names = list(dict.fromkeys(_texts(fields, "attacks")))
    # A generator's file brings the settings that it was trained with.
    cards = [read_card(Path(file).expanduser()) for file in _texts(fields, "generators")]
    layers = [*defaults, *({card.attack: card.settings} for card in cards), *typed]
    fields["attacks"] = [_choose(name, layers) for name in names]
    fields["targets"] = [find_class(text) for text in _texts(fields, "targets")]

    generative = any(_is_generative(name) for name in names)
    _refuse_stray_tables(typed, [*names, TRAINING] if generative else names)
    _refuse_stray_tables(written, [*dict.fromkeys([*names, *attack_references()]), TRAINING])
    return Protocol.parse(fields)


def _choose(name: str, layers: list[Layer]) -> AttackChoice:
    tables = (TRAINING, name) if _is_generative(name) else (name,)
    settings: dict[str, Any] = {}
    for layer in layers:
        for table in tables:
            if isinstance(values := layer.get(table), dict):
                if table == TRAINING:
                    Recipe.parse(values, owner=TRAINING)
                settings |= values
    attack = attack_class(_reference(name)).parse(settings, owner=name)
    return AttackChoice(
        name=name, reference=_reference(name), settings=attack.model_dump(mode="json")
    )


def _reference(name: str) -> str:
    known = attack_references()
    if name not in known and ":" not in name:
        raise unknown("attack", name, known, ", or FILE.py:name")
    return known.get(name, name)


def _is_generative(name: str) -> bool:
    return issubclass(attack_class(_reference(name)), GenerativeAttack)


def _texts(fields: Layer, key: str) -> list[str]:
    values = fields.get(key, [])
    if not isinstance(values, list | tuple):
        raise BenchmarkError(f"'{key}' must be a list, such as [{values!r}].")
    return [str(value) for value in values]


def _refuse_stray_tables(layers: list[Layer], known: list[str]) -> None:
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and key not in known:
                raise unknown("attack to configure", key, known)


def _parse_override(text: str) -> Layer:
    key, equals, literal = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise BenchmarkError(f"--set '{text}' isn't KEY=VALUE. Write it like logits.steps=20.")
    try:
        value = tomllib.loads(f"value = {literal}")["value"]
    except tomllib.TOMLDecodeError:
        value = literal  # A word needs no quotes.
    table, _, name = key.rpartition(".")
    return {table: {name: value}} if table else {name: value}
