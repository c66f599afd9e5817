"""From a Protocol to its units. Whatever can be refused is refused here, before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmark.attack.generative import GenerativeAttack
from benchmark.errors import Unavailable
from benchmark.experiments.protocol import Protocol
from benchmark.models.lookup import check_classes, find_model
from benchmark.models.model import Model
from benchmark.runner.crafting import Crafting, GeneratorFile
from benchmark.runner.generators import GeneratorSupply
from benchmark.runner.method import Method
from benchmark.runner.pairs import Selection, select_pairs
from benchmark.runner.scoring import Scoring
from benchmark.runner.training import Training
from benchmark.runner.unit import Subject, Unit
from benchmark.runner.workshop import Workshop


@dataclass
class Row:
    """One attack on one surrogate. With a `reason`, it is unavailable and has no units."""

    surrogate: str
    method: Method
    reason: str = ""
    generators: Sequence[GeneratorFile] = ()
    crafting: list[Crafting] = field(default_factory=list)
    scoring: dict[str, list[Scoring]] = field(default_factory=dict)
    """By victim, one for each shard."""


@dataclass
class Plan:
    protocol: Protocol
    workshop: Workshop
    selection: Selection
    models: dict[str, Model]
    subjects: dict[str, Subject]
    """The models whose weights can be had."""
    missing: dict[str, str]
    """The others, with the reason."""
    clean: dict[str, list[Scoring]]
    training: list[Training]
    rows: list[Row]

    @property
    def attack_units(self) -> list[Unit]:
        """All but the clean scoring, in an order that loads each model as seldom as it can."""
        crafting = [unit for row in self.rows for unit in row.crafting]
        scoring = [
            unit
            for victim in self.clean
            for row in self.rows
            for unit in row.scoring.get(victim, ())
        ]
        return [*self.training, *crafting, *scoring]

    @property
    def units(self) -> list[Unit]:
        return [*(unit for units in self.clean.values() for unit in units), *self.attack_units]

    @property
    def reasons(self) -> list[str]:
        """Why cells are unavailable."""
        reasons = [*self.missing.values(), *(row.reason for row in self.rows if row.reason)]
        return list(dict.fromkeys(reasons))


def make_plan(protocol: Protocol, workshop: Workshop, dry_run: bool = False) -> Plan:
    """A dry run downloads nothing, and takes it that every download would work."""
    methods = [Method.of(choice) for choice in protocol.attacks]
    models = {
        name: find_model(name, protocol.size) for name in (*protocol.surrogates, *protocol.victims)
    }
    check_classes(list(models.values()), protocol.targets)
    selection = select_pairs(protocol, dry_run)
    check_classes(list(models.values()), selection.targets, [p.label for p in selection.pairs])
    supply = GeneratorSupply(protocol, workshop, selection, dry_run)

    subjects, missing = {}, {}
    for name, model in models.items():
        try:
            subjects[name] = Subject.of(model, protocol, dry_run)
        except Unavailable as error:
            missing[name] = str(error)

    shards = selection.shards(protocol.size)
    victims = {name: subjects[name] for name in protocol.victims if name in subjects}

    def plan_row(surrogate: str, method: Method) -> Row:
        if surrogate in missing:
            return Row(surrogate, method, reason=missing[surrogate])
        if not victims:
            return Row(surrogate, method, reason=missing[protocol.victims[0]])
        subject, files = subjects[surrogate], []
        if isinstance(method.attack, GenerativeAttack):
            try:
                files = supply.provide(method, method.attack, subject)
            except Unavailable as error:
                return Row(surrogate, method, reason=str(error))
        crafting = [Crafting(workshop, protocol, method, subject, files, s) for s in shards]
        scoring = {
            name: [Scoring(workshop, victim, unit.shard, unit.key) for unit in crafting]
            for name, victim in victims.items()
        }
        return Row(surrogate, method, "", files, crafting, scoring)

    rows = [plan_row(surrogate, method) for surrogate in protocol.surrogates for method in methods]
    supply.check_all_used()
    clean = {name: [Scoring(workshop, v, s) for s in shards] for name, v in subjects.items()}
    return Plan(
        protocol, workshop, selection, models, subjects, missing, clean, supply.training, rows
    )
