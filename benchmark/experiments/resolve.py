"""From layers of settings to a Protocol. Nothing here reads a file: `loading.py` does that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.data.classes import Classes
from benchmark.defenses.lookup import SETTINGS as DEFENSE_SETTINGS
from benchmark.errors import BenchmarkError
from benchmark.experiments.equal_passes import names_at
from benchmark.experiments.files import Layer
from benchmark.experiments.layers import Layers, merge_fields, merge_settings, refuse_unknown_tables
from benchmark.experiments.protocol import AttackChoice, Protocol
from benchmark.parsing import base_of, settings_of
from benchmark.training.card import Card
from benchmark.training.generator_settings import SharedSettings

TRAINING = "training"
"""The table of settings that all generative attacks share, so that they are trained alike."""


@dataclass(frozen=True)
class Definitions:
    """What the names in the layers stand for."""

    references: Mapping[str, str]
    """The `module:name` of each attack that has a short name."""
    attacks: Mapping[str, type[Attack] | Attack]
    """The run's attacks by name. One that was passed from Python is an instance."""
    defenses: Sequence[str]
    """Those that the victims use."""
    recipe: dict[str, Any]
    cards: Sequence[Card]
    """Of the generator files that were given. Each sets what it was trained with."""


def resolve(layers: Layers, definitions: Definitions) -> Protocol:
    """Return the protocol without its targets, which `with_targets` adds."""
    cards = [{card.attack: card.settings} for card in definitions.cards]
    defaults = [{TRAINING: definitions.recipe}, *layers.built_in]
    users = [*layers.file, *cards, *layers.options]
    _check_tables(layers, definitions)

    def build(name: str) -> Attack:
        base = base_of(name)
        attack = definitions.attacks[base]
        if not isinstance(attack, Attack):
            settings = merge_settings([*defaults, *users], base)
            if issubclass(attack, GenerativeAttack):
                names_recipe = "recipe" in layers.user_fields
                recipe = _default_recipe(attack, base, defaults, names_recipe)
                settings = _generator_settings(attack, name, recipe, layers, cards)
            attack = attack.parse(settings | settings_of(name), owner=base)
        return attack

    def choose(name: str, entry: str = "") -> AttackChoice:
        reference = definitions.references.get(base_of(name), base_of(name))
        attack = build(name)
        settings = attack.model_dump(mode="json")
        if not (attack.is_built_in() or attack is definitions.attacks[base_of(name)]):
            _check_rebuilt(name, attack, settings)
        return AttackChoice(name=name, reference=reference, settings=settings, entry=entry)

    def leaderboard_rows(name: str, passes: Sequence[int]) -> list[str]:
        """An attack keeps any `steps` or `step` that the user gave it."""
        attack, given = build(name), merge_settings(users, base_of(name)) | settings_of(name)
        is_instance = attack is definitions.attacks[base_of(name)]
        if isinstance(attack, SteppedAttack) and not is_instance and "steps" not in given:
            return names_at(passes, name, attack, keeps_step="step" in given)
        return [name]

    fields = {key: value for key, value in layers.fields.items() if key != "recipe"}
    for key in ("attacks", "direct_attacks"):
        fields[key] = [choose(name) for name in layers.string_list(key)]
    fields["defenses"] = {
        kind: schema.parse(merge_settings([*defaults, *users], kind), kind).model_dump(mode="json")
        for kind, schema in DEFENSE_SETTINGS.items()
        if kind in definitions.defenses
    }
    protocol = Protocol.parse(fields | {"targets": []})
    if protocol.passes:
        entries: dict[str, str] = {}
        for name in (choice.name for choice in protocol.attacks):
            for row in leaderboard_rows(name, protocol.passes):
                if entries.setdefault(row, name) != name:
                    raise BenchmarkError(f"{entries[row]} and {name} both give {row}. Drop one.")
        attacks = tuple(choose(row, entry) for row, entry in entries.items())
        protocol = protocol.model_copy(update={"attacks": attacks})
    if protocol.goal == "untargeted":
        options = merge_fields(layers.options)
        if "targets" in options or options.get("assignment", "own") != "own":
            raise BenchmarkError("An untargeted attack has no target. Drop one of the two options.")
        protocol = protocol.model_copy(update={"assignment": "own"})
    _refuse_unused_training(layers, protocol)
    if protocol.assignment == "own" and "targets" in merge_fields(layers.options):
        raise BenchmarkError(
            "With assignment=own the label table gives the targets. Drop --target."
        )
    if protocol.assignment not in ("own", "random") and not layers.string_list("targets"):
        raise BenchmarkError("Name the class to aim at with --target, or add --untargeted.")
    return protocol.model_copy(update={"images": layers.image_range(protocol)})


def with_targets(protocol: Protocol, layers: Layers, count: int, names: Sequence[str]) -> Protocol:
    """`count` is the models' number of classes, and `names` are empty if those are ImageNet's."""
    classes, texts = Classes.of(count, names), layers.string_list("targets")
    # The built-in experiments' targets are ImageNet classes, which mean nothing to other models.
    has_targets = texts and ("targets" in layers.user_fields or classes.is_imagenet)
    if protocol.assignment == "own":
        targets = []
    elif protocol.assignment == "random" and not has_targets:
        targets = list(range(count))
    else:
        targets = [classes.find(text) for text in texts]
    return Protocol.parse(dict(protocol) | {"classes": names, "targets": targets})


def _generator_settings(
    attack: type[GenerativeAttack], name: str, recipe: Layer, layers: Layers, cards: list[Layer]
) -> Layer:
    """Merge an attack's settings. It skips the shared ones that its generator doesn't have."""
    base, shared = base_of(name), [*layers.file, *cards, *layers.options]
    merged = recipe | merge_settings(shared, TRAINING, base)
    chosen = (merged | settings_of(name)).get("generator")
    # What the user set for this attack by name is never skipped, so a mistake in it is reported.
    own = merge_settings([*layers.file, *layers.options], base)
    return attack.applicable(merged, chosen) | {key: merged[key] for key in own}


def _default_recipe(
    attack: type[GenerativeAttack], name: str, defaults: list[Layer], names_recipe: bool
) -> Layer:
    """Return the profile's recipe, except for an attack whose class defines its own."""
    if not attack.uses_profile_recipe:
        return merge_settings(defaults, name)
    recipe, defined = merge_settings(defaults, TRAINING, name), attack.user_definitions()
    if names_recipe or defined.isdisjoint({*SharedSettings.model_fields, "network", "training"}):
        return recipe
    # The profile still says how long to train, unless the class does.
    sets_length = (
        "budget" in defined or "budget" in attack.model_fields["training"].default.model_fields_set
    )
    return {"budget": recipe["budget"]} if "budget" in recipe and not sets_length else {}


def _check_rebuilt(name: str, attack: Attack, settings: Layer) -> None:
    """The runner builds an attack again from its recorded settings, which must not change it."""
    rebuilt = type(attack).parse(settings, owner=name)
    saved = rebuilt.model_dump(mode="json")
    again = type(attack).parse(saved, owner=name).model_dump(mode="json")
    for key, field in type(attack).model_fields.items():
        if saved.get(key) != again.get(key) or (field.exclude and key in attack.model_fields_set):
            raise BenchmarkError(
                f"{name} changes its setting '{key}' when that is saved and read again. Remove its "
                "validator or `exclude`, and convert the value where it is used."
            )


def _refuse_unused_training(layers: Layers, protocol: Protocol) -> None:
    for key, value in merge_settings(layers.options, TRAINING).items():
        own = [choice.settings[key] for choice in protocol.attacks if key in choice.settings]
        if not own or (key == "generator" and value not in own):
            raise BenchmarkError(f"'{TRAINING}.{key}' applies to no attack of this run. Drop it.")


def _check_tables(layers: Layers, definitions: Definitions) -> None:
    """Options may configure only what the run uses. A file may also configure what it doesn't."""
    if "defenses" in layers.user_fields:
        raise BenchmarkError("'defenses' can't be set. Name one in a victim, as in jpeg+resnet50.")
    classes = {name: a for name, a in definitions.attacks.items() if not isinstance(a, Attack)}
    used = [*classes, *(kind for kind in definitions.defenses if kind in DEFENSE_SETTINGS)]
    if any(issubclass(attack, GenerativeAttack) for attack in classes.values()):
        used.append(TRAINING)
        for layer in (*layers.file, *layers.options):
            SharedSettings.parse(merge_settings([layer], TRAINING), owner=TRAINING)
    used.append("stand_ins")
    refuse_unknown_tables(layers.options, used)
    refuse_unknown_tables(
        layers.file, [*used, *definitions.references, *DEFENSE_SETTINGS, TRAINING]
    )
