"""From a Protocol to its units. Invalid requests are refused here, before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from benchmark.attack.generative import GenerativeAttack
from benchmark.data.classes import Classes
from benchmark.data.photos import Photo
from benchmark.errors import BenchmarkError, Unavailable
from benchmark.experiments.protocol import NO_SURROGATE, Protocol
from benchmark.models.examination.gradients import IMAGES, failed_checks
from benchmark.models.lookup import check_classes
from benchmark.models.model import Model
from benchmark.plugins import refuse_clashes
from benchmark.runner.context import RunContext
from benchmark.runner.crafter import GeneratorFile
from benchmark.runner.generators import GeneratorFinder
from benchmark.runner.given import Given
from benchmark.runner.pairs import Selection, Shard, select_pairs, shards_of
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.stand_ins import with_stand_ins
from benchmark.runner.units.cloud_scoring import CloudScoringUnit
from benchmark.runner.units.crafting import CraftingUnit
from benchmark.runner.units.direct import DirectAttackUnit
from benchmark.runner.units.importing import ImportUnit, plan_imports
from benchmark.runner.units.scoring import ScoringUnit
from benchmark.runner.units.training import TrainingUnit
from benchmark.runner.units.unit import Unit


@dataclass
class PlannedRow:
    """One attack on one surrogate. With a `reason`, it is unavailable and has no units."""

    surrogate: str
    attack: ResolvedAttack
    reason: str = ""
    generators: Sequence[GeneratorFile] = ()
    images: Sequence[Unit] = ()
    """For each shard, the unit that crafts or imports it."""
    scoring: dict[str, list[ScoringUnit]] = field(default_factory=dict)
    """By victim, one for each shard."""


@dataclass
class Plan:
    """All the units of a run, in an order that loads each model as few times as possible."""

    protocol: Protocol
    context: RunContext
    classes: Classes
    selection: Selection
    models: dict[str, Model]
    available: dict[str, ResolvedModel] = field(default_factory=dict)
    """The models whose weights are here or can be downloaded."""
    missing: dict[str, str] = field(default_factory=dict)
    """The others, with the reason."""
    clean: dict[str, list[ScoringUnit]] = field(default_factory=dict)
    unpaired: dict[str, list[ScoringUnit]] = field(default_factory=dict)
    """The same for the images that already show their target."""
    direct: dict[str, list[DirectAttackUnit]] = field(default_factory=dict)
    """By victim, one for each shard of the labelled images."""
    training: list[TrainingUnit] = field(default_factory=list)
    rows: list[PlannedRow] = field(default_factory=list)
    unused_generators: dict[Path, str] = field(default_factory=dict)
    """The user's files that fit no row, with the reason."""

    @property
    def importing(self) -> list[Unit]:
        return [unit for row in self.rows for unit in row.images if isinstance(unit, ImportUnit)]

    @property
    def crafting(self) -> list[Unit]:
        units = [unit for row in self.rows for unit in row.images if isinstance(unit, CraftingUnit)]
        covered = {short for unit in units if not unit.done for short in unit.shorter}
        return [unit for unit in units if unit not in covered]

    @property
    def scoring(self) -> list[Unit]:
        cells = (row.scoring.get(victim, ()) for victim in self.clean for row in self.rows)
        return [unit for cell in cells for unit in cell]

    @property
    def units(self) -> list[Unit]:
        clean = (unit for name in self.clean for unit in (*self.clean[name], *self.unpaired[name]))
        direct = (unit for units in self.direct.values() for unit in units)
        return [*self.importing, *clean, *self.training, *self.crafting, *self.scoring, *direct]

    def clean_predictions(self, model: str) -> dict[str, int]:
        """Return the predictions by image. Their units must be done."""
        return {
            pair.photo.name: prediction
            for unit in (*self.clean[model], *self.unpaired[model])
            for pair, prediction in zip(
                unit.shard.pairs, unit.read()["prediction"].tolist(), strict=True
            )
        }

    @property
    def reasons(self) -> list[str]:
        """Why cells are unavailable."""
        reasons = [*self.missing.values(), *(row.reason for row in self.rows if row.reason)]
        return list(dict.fromkeys(reasons))


def make_plan(
    protocol: Protocol,
    context: RunContext,
    dry_run: bool = False,
    asks_to_pay: bool = False,
    photos: Sequence[Photo] = (),
) -> Plan:
    """A dry run downloads nothing, and assumes that every download would work.

    Only a caller that `asks_to_pay` before it executes the plan may have a paid victim.
    `photos` that were passed from Python take the place of the protocol's set.
    """
    protocol = with_stand_ins(protocol, context, dry_run)
    models = context.models(protocol)
    if not asks_to_pay and (paid := [name for name, model in models.items() if model.is_paid]):
        raise BenchmarkError(f"{paid[0]} charges for each image. Use it with `benchmark score`.")
    check_classes(list(models.values()), protocol.targets)
    count = next(iter(models.values())).classes
    classes = Classes.of(count, protocol.classes)
    selection = select_pairs(protocol, classes, count, dry_run, photos)
    check_classes(list(models.values()), selection.targets, [p.label for p in selection.pairs])
    attacks = [
        ResolvedAttack.of(choice, selection.targets, context.attacks) for choice in protocol.attacks
    ]
    check_roles(protocol, attacks, models)
    sources = [file for model in models.values() for file in model.sources]
    refuse_clashes([*sources, *(attack.file for attack in attacks if attack.file)])
    # A tensor may be a resized copy of a training photo, which its hash doesn't show.
    scored = None if photos else {pair.content: pair.photo.name for pair in selection.pairs}
    finder = GeneratorFinder(protocol, context, selection.targets, scored, dry_run)

    for model in models.values():
        finder.refuse_overlap(model.training_photos, f"the training photos of {model.title}")

    plan = Plan(protocol, context, classes, selection, models, training=finder.training)
    for name, model in models.items():
        try:
            plan.available[name] = ResolvedModel.of(model, protocol, dry_run)
        except Unavailable as error:
            plan.missing[name] = str(error)
    for name in plan.available:
        plan.clean[name] = [_scoring(plan, name, shard) for shard in selection.shards]
        plan.unpaired[name] = [_scoring(plan, name, s) for s in shards_of(selection.unpaired)]
    if not dry_run:
        _check_gradients(plan, attacks)
    if protocol.direct_attacks and selection.labelled:
        victims = (name for name in protocol.victims if name in plan.available)
        plan.direct = {name: _direct_attacks(plan, plan.available[name]) for name in victims}

    # An attack that needs no surrogate has one row, however many there are.
    rows = [(s, a) for s in protocol.surrogates for a in attacks if a.instance.needs_surrogate]
    rows += [(NO_SURROGATE, attack) for attack in attacks if not attack.instance.needs_surrogate]
    plan.rows = [_row(plan, finder, surrogate, attack) for surrogate, attack in rows]
    plan.unused_generators = finder.unused
    _share_steps(plan.rows)
    return plan


def refuse_unused_generators(plans: Sequence[Plan]) -> None:
    """With several ε, it is enough that a file fits one of them."""
    for path in plans[0].unused_generators:
        reasons = [plan.unused_generators.get(path, "") for plan in plans]
        if all(reasons):
            why = min(reasons, key=lambda reason: "ε" in reason)
            raise BenchmarkError(f"--generator {path} fits no row: {why}. Match it, or drop it.")


def check_roles(
    protocol: Protocol, attacks: list[ResolvedAttack], models: dict[str, Model]
) -> None:
    for attack in attacks:
        attack.require_goal(protocol.goal)
    need_model = [attack.title for attack in attacks if attack.instance.needs_surrogate]
    if bool(need_model) != (protocol.surrogates != (NO_SURROGATE,)):
        raise BenchmarkError(
            f"{need_model[0]} needs a model to craft on. Name one with --surrogate."
            if need_model
            else f"{attacks[0].title} uses no surrogate. Give --surrogate {NO_SURROGATE}."
        )
    for name in protocol.surrogates if need_model else ():
        if name not in models or not models[name].has_gradients:
            raise BenchmarkError(f"{name} can only be a victim. Choose another --surrogate.")


def _check_gradients(plan: Plan, attacks: list[ResolvedAttack]) -> None:
    """Check the gradients of the surrogates, and of any victim that is attacked directly."""
    protocol = plan.protocol
    attacked = protocol.victims if protocol.direct_attacks else ()
    checked = [name for name in (*protocol.surrogates, *attacked) if name in plan.available]
    for name in dict.fromkeys(checked):
        resolved, model = plan.available[name], plan.models[name]
        if model.examination or model.backbone or model.members:
            shard, known = plan.selection.shards[0], plan.context.failed_checks
            if (key := (name, resolved.key, shard.key)) not in known:
                pixels = shard.pixels(slice(IMAGES))
                known[key] = failed_checks(model, pixels, plan.context.hardware)
            resolved.failed_checks = known[key]
        # For a victim, the run goes on, so that it can report the check.
        is_needed = name not in attacked and any(attack.needs_gradient for attack in attacks)
        if is_needed and "no_gradient" in resolved.failed_checks:
            raise BenchmarkError(resolved.gradient_fault)


def _direct_attacks(plan: Plan, victim: ResolvedModel) -> list[DirectAttackUnit]:
    """A model without a gradient gets only attacks that need none. A random one gets none."""
    attacks = [
        ResolvedAttack.of(choice, (), plan.context.attacks)
        for choice in plan.protocol.direct_attacks
    ]
    if targeted := [attack.title for attack in attacks if "targeted" in attack.instance.goals]:
        raise BenchmarkError(f"{targeted[0]} is targeted. Move it from direct_attacks to attacks.")
    if victim.model.is_random:
        attacks = []
    elif victim.gradient_fault or not victim.model.has_gradients:
        attacks = [attack for attack in attacks if not attack.instance.gradient_passes()]
    shards, eps = shards_of(plan.selection.labelled), plan.protocol.eps
    return [DirectAttackUnit(plan.context, victim, attacks, shard, eps) for shard in shards]


def _row(plan: Plan, finder: GeneratorFinder, surrogate: str, attack: ResolvedAttack) -> PlannedRow:
    protocol, shards, instance = plan.protocol, plan.selection.shards, attack.instance
    victims = [name for name in protocol.victims if name in plan.available]
    if surrogate in plan.missing or not victims:
        reason = plan.missing.get(surrogate) or plan.missing[protocol.victims[0]]
        return PlannedRow(surrogate, attack, reason)
    row, resolved = PlannedRow(surrogate, attack), plan.available.get(surrogate)
    if resolved and resolved.gradient_fault and attack.needs_gradient:
        return PlannedRow(surrogate, attack, resolved.gradient_fault)
    if resolved and instance.uses_hooks():
        if resolved.model.backbone:
            reason = f"{attack.title} changes a surrogate's layers, so it can't attack a defense."
            return PlannedRow(surrogate, attack, f"{reason} Choose an attack such as logits.")
        for model in resolved.model.members or [resolved.model]:
            # Only a dry run gets here without the weights.
            if not model.download and (reason := instance.cannot_hook(model.load())):
                return PlannedRow(surrogate, attack, f"On {model.title}: {reason}")
    if resolved and isinstance(instance, GenerativeAttack):
        try:
            row.generators = finder.provide(attack, instance, resolved)
        except Unavailable as error:
            return PlannedRow(surrogate, attack, str(error))
    if isinstance(instance, Given):
        row.images = plan_imports(plan.context, instance.folder, shards, protocol.eps)
    else:
        files = row.generators
        row.images = [
            CraftingUnit(plan.context, protocol, attack, resolved, files, s) for s in shards
        ]
    for name in victims:
        crafted = zip(shards, row.images, strict=True)
        row.scoring[name] = [_scoring(plan, name, shard, unit.key) for shard, unit in crafted]
    return row


def _scoring(plan: Plan, name: str, shard: Shard, crafted: str | None = None) -> ScoringUnit:
    if plan.models[name].is_paid:
        return CloudScoringUnit(plan.context, plan.available[name], shard, crafted, plan.classes)
    return ScoringUnit(plan.context, plan.available[name], shard, crafted)


def _share_steps(rows: list[PlannedRow]) -> None:
    """Rows that differ only in their number of steps are snapshots of one run."""
    for row in rows:
        alike = (r for r in rows if r.surrogate == row.surrogate and row.attack.continues(r.attack))
        shorter = {other.attack.instance.gradient_passes(): other.images for other in alike}
        for shard, unit in enumerate(row.images):
            if isinstance(unit, CraftingUnit):
                unit.shorter = [
                    cast(CraftingUnit, shorter[steps][shard]) for steps in sorted(shorter)
                ]
