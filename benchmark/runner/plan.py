"""From a Protocol to its units. Whatever can be refused is refused here, before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.given import Given
from benchmark.data.classes import Classes
from benchmark.data.photos import prepare
from benchmark.errors import BenchmarkError, Unavailable
from benchmark.experiments.protocol import NO_SURROGATE, Protocol
from benchmark.models.examination.gradients import IMAGES, failed_checks
from benchmark.models.lookup import check_classes
from benchmark.models.model import Model
from benchmark.runner.crafter import GeneratorFile
from benchmark.runner.generators import GeneratorSupply
from benchmark.runner.method import Method
from benchmark.runner.pairs import Selection, Shard, select_pairs, shards_of
from benchmark.runner.subject import Subject
from benchmark.runner.units.asking import Asking
from benchmark.runner.units.crafting import Crafting
from benchmark.runner.units.direct import DirectAttack
from benchmark.runner.units.importing import Importing, plan_imports
from benchmark.runner.units.scoring import Scoring
from benchmark.runner.units.training import Training, TrainingSet, plan_training
from benchmark.runner.units.unit import Unit
from benchmark.runner.workshop import Workshop


@dataclass
class Row:
    """One attack on one surrogate. With a `reason`, it is unavailable and has no units."""

    surrogate: str
    method: Method
    reason: str = ""
    generators: Sequence[GeneratorFile] = ()
    images: Sequence[Unit] = ()
    """What crafts or imports each shard."""
    scoring: dict[str, list[Scoring]] = field(default_factory=dict)
    """By victim, one for each shard."""


@dataclass
class Plan:
    """Units come in an order that loads each model as seldom as it can."""

    protocol: Protocol
    workshop: Workshop
    classes: Classes
    selection: Selection
    models: dict[str, Model]
    subjects: dict[str, Subject] = field(default_factory=dict)
    """The models whose weights can be had."""
    missing: dict[str, str] = field(default_factory=dict)
    """The others, with the reason."""
    clean: dict[str, list[Scoring]] = field(default_factory=dict)
    unpaired: dict[str, list[Scoring]] = field(default_factory=dict)
    """The same for the images that already show their target."""
    direct: dict[str, list[DirectAttack]] = field(default_factory=dict)
    """By victim, one for each shard of the labelled images."""
    training: list[Training] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def importing(self) -> list[Unit]:
        return [unit for row in self.rows for unit in row.images if isinstance(unit, Importing)]

    @property
    def crafting(self) -> list[Unit]:
        units = [unit for row in self.rows for unit in row.images if isinstance(unit, Crafting)]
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
        """By image, once they are in the store."""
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
    protocol: Protocol, workshop: Workshop, dry_run: bool = False, asks_to_pay: bool = False
) -> Plan:
    """A dry run downloads nothing, and takes it that every download would work.

    Only a caller that `asks_to_pay` before it executes the plan may have a paid victim.
    """
    models = workshop.models(protocol)
    if not asks_to_pay and (paid := [name for name, model in models.items() if model.is_paid]):
        raise BenchmarkError(f"{paid[0]} charges for each image. Use it with `benchmark score`.")
    check_classes(list(models.values()), protocol.targets)
    count = next(iter(models.values())).classes
    classes = Classes.of(count, protocol.classes)
    selection = select_pairs(protocol, classes, count, dry_run)
    check_classes(list(models.values()), selection.targets, [p.label for p in selection.pairs])
    methods = [Method.of(choice, selection.targets) for choice in protocol.attacks]
    _check_roles(protocol, methods, models)
    scored = {pair.content: pair.photo.name for pair in selection.pairs}
    supply = GeneratorSupply(protocol, workshop, selection.targets, scored, dry_run)

    plan = Plan(protocol, workshop, classes, selection, models, training=supply.training)
    for name, model in models.items():
        try:
            plan.subjects[name] = Subject.of(model, protocol, dry_run)
        except Unavailable as error:
            plan.missing[name] = str(error)
    for name in plan.subjects:
        plan.clean[name] = [_scoring(plan, name, shard) for shard in selection.shards]
        plan.unpaired[name] = [_scoring(plan, name, s) for s in shards_of(selection.unpaired)]
    if not dry_run:
        _check_gradients(plan, methods)
    if protocol.direct_attacks and selection.labelled:
        victims = (name for name in protocol.victims if name in plan.subjects)
        plan.direct = {name: _direct_attacks(plan, plan.subjects[name]) for name in victims}

    # An attack that needs no surrogate has one row, however many there are.
    free = [(NO_SURROGATE, method) for method in methods if not method.attack.needs_surrogate]
    bound = [(s, m) for s in protocol.surrogates for m in methods if m.attack.needs_surrogate]
    plan.rows = [_row(plan, supply, surrogate, method) for surrogate, method in (*bound, *free)]
    supply.check_all_used()
    _share_steps(plan.rows)
    return plan


def plan_generators(protocol: Protocol, workshop: Workshop, dry_run: bool) -> list[Training]:
    """Those of the first attack on the first surrogate, trained on `data`."""
    models, method = workshop.models(protocol), Method.of(protocol.attacks[0], protocol.targets)
    check_classes(list(models.values()), protocol.targets)
    _check_roles(protocol, [method], models)
    data = TrainingSet.open(protocol.data, protocol, dry_run)
    surrogate = Subject.of(models[protocol.surrogates[0]], protocol, dry_run)
    if surrogate.model.examination and not dry_run:
        pixels = prepare(data.photos[:IMAGES], protocol.size)
        surrogate.failed_checks = failed_checks(surrogate.model, pixels, workshop.hardware)
    return plan_training(workshop, protocol, method, surrogate, data, protocol.targets)


def _check_roles(protocol: Protocol, methods: list[Method], models: dict[str, Model]) -> None:
    if untargeted := [method.title for method in methods if not method.attack.targeted]:
        raise BenchmarkError(
            f"{untargeted[0]} aims at no target, so it can't be a row. `--experiment robustness` "
            "runs it on each victim, as does listing it in an experiment's direct_attacks."
        )
    needy = [method.title for method in methods if method.attack.needs_surrogate]
    if bool(needy) != (protocol.surrogates != (NO_SURROGATE,)):
        raise BenchmarkError(
            f"{needy[0]} needs a model to craft on. Name one with --surrogate."
            if needy
            else f"{methods[0].title} uses no surrogate. Give --surrogate {NO_SURROGATE}."
        )
    for name in protocol.surrogates if needy else ():
        if name not in models or not models[name].has_gradients:
            raise BenchmarkError(f"{name} can only be a victim. Choose another --surrogate.")


def _check_gradients(plan: Plan, methods: list[Method]) -> None:
    """Those of the surrogates, and of the victims too if they are attacked directly."""
    protocol = plan.protocol
    attacked = protocol.victims if protocol.direct_attacks else ()
    for name, subject in plan.subjects.items():
        model = subject.model
        if name in (*protocol.surrogates, *attacked) and (model.examination or model.backbone):
            pixels = plan.selection.shards[0].pixels(slice(IMAGES))
            subject.failed_checks = failed_checks(model, pixels, plan.workshop.hardware)
        # For a victim, the run goes on, so that it can report the check.
        is_needed = name not in attacked and any(method.needs_gradient for method in methods)
        if is_needed and "no_gradient" in subject.failed_checks:
            raise BenchmarkError(subject.gradient_fault)


def _direct_attacks(plan: Plan, victim: Subject) -> list[DirectAttack]:
    """Without a gradient, only the attacks that need none. No attack here suits a random model."""
    methods = [Method.of(choice, ()) for choice in plan.protocol.direct_attacks]
    if targeted := [method.title for method in methods if method.attack.targeted]:
        raise BenchmarkError(f"{targeted[0]} is targeted. Move it from direct_attacks to attacks.")
    if victim.model.is_random:
        methods = []
    elif victim.gradient_fault or not victim.model.has_gradients:
        methods = [method for method in methods if not method.attack.gradient_passes()]
    shards, eps = shards_of(plan.selection.labelled), plan.protocol.eps
    return [DirectAttack(plan.workshop, victim, methods, shard, eps) for shard in shards]


def _row(plan: Plan, supply: GeneratorSupply, surrogate: str, method: Method) -> Row:
    protocol, shards, attack = plan.protocol, plan.selection.shards, method.attack
    victims = [name for name in protocol.victims if name in plan.subjects]
    if surrogate in plan.missing or not victims:
        reason = plan.missing.get(surrogate) or plan.missing[protocol.victims[0]]
        return Row(surrogate, method, reason)
    row, subject = Row(surrogate, method), plan.subjects.get(surrogate)
    if subject and subject.gradient_fault and method.needs_gradient:
        return Row(surrogate, method, subject.gradient_fault)
    if subject and isinstance(attack, GenerativeAttack):
        try:
            row.generators = supply.provide(method, attack, subject)
        except Unavailable as error:
            return Row(surrogate, method, str(error))
    if isinstance(attack, Given):
        row.images = plan_imports(plan.workshop, attack.folder, shards, protocol.eps)
    else:
        files = row.generators
        row.images = [Crafting(plan.workshop, protocol, method, subject, files, s) for s in shards]
    for name in victims:
        crafted = zip(shards, row.images, strict=True)
        row.scoring[name] = [_scoring(plan, name, shard, unit.key) for shard, unit in crafted]
    return row


def _scoring(plan: Plan, name: str, shard: Shard, crafted: str | None = None) -> Scoring:
    if plan.models[name].is_paid:
        return Asking(plan.workshop, plan.subjects[name], shard, crafted, plan.classes)
    return Scoring(plan.workshop, plan.subjects[name], shard, crafted)


def _share_steps(rows: list[Row]) -> None:
    """Rows that differ only in their number of steps are snapshots of one run."""
    for row in rows:
        alike = (r for r in rows if r.surrogate == row.surrogate and row.method.continues(r.method))
        shorter = {other.method.attack.gradient_passes(): other.images for other in alike}
        for shard, unit in enumerate(row.images):
            if isinstance(unit, Crafting):
                unit.shorter = [cast(Crafting, shorter[steps][shard]) for steps in sorted(shorter)]
