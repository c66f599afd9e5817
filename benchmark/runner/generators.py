"""Where a row's generators come from: the user's files, training, or those that ship."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.attack.card import Card
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import read_card
from benchmark.errors import BenchmarkError, Unavailable
from benchmark.experiments.protocol import Protocol
from benchmark.files import file_digest
from benchmark.models.lookup import check_classes, find_model
from benchmark.runner.crafting import GeneratorFile
from benchmark.runner.method import Method
from benchmark.runner.pairs import Selection
from benchmark.runner.training import Training, TrainingSet
from benchmark.runner.unit import Subject
from benchmark.runner.workshop import Workshop


@dataclass
class GeneratorSupply:
    protocol: Protocol
    workshop: Workshop
    selection: Selection
    dry_run: bool
    training: list[Training] = field(default_factory=list)
    """The units that `provide` has called for."""

    def __post_init__(self) -> None:
        self.given = [Path(file).expanduser() for file in self.protocol.generators]
        self.unused = dict.fromkeys(self.given, "its attack or its targets aren't in this run")
        self.data = None
        if self.protocol.train_data is not None:
            self.data = TrainingSet.open(self.protocol.train_data, self.protocol, self.dry_run)
            self._refuse_overlap(self.data.contents, "--train-data")

    def provide(
        self, method: Method, attack: GenerativeAttack, surrogate: Subject
    ) -> list[GeneratorFile]:
        """Generators for every target, or `Unavailable`."""
        files, wanted = [], set(self.selection.targets)
        nearest = set()
        for path in [*self.given, *([] if self.data else attack.shipped())]:
            card = read_card(path)
            if card.attack != method.name or wanted.isdisjoint(card.targets):
                continue
            if misfit := self._misfit(card, attack, surrogate):
                nearest.add(misfit)
                if path in self.unused:
                    self.unused[path] = f"it wasn't trained for {misfit}"
                continue
            self._refuse_overlap(card.photos, f"the training photos of {path.name}")
            files.append(GeneratorFile(path, file_digest(path), card.targets))
            wanted -= set(card.targets)
            self.unused.pop(path, None)
        if wanted and self.data:
            for group in attack.groups(sorted(wanted)):
                unit = Training(
                    self.workshop, self.protocol, method, attack, surrogate, self.data, group
                )
                self.training.append(unit)
                files.append(GeneratorFile(unit.path, unit.key, group))
        elif wanted and any(file.path in self.given for file in files):
            raise BenchmarkError(
                f"The generators given for {method.name} lack class {min(wanted)}. "
                "Name their classes with --target, or add --train-data to train the rest."
            )
        elif wanted:
            lack = min(nearest, default=f"class {min(wanted)} on {surrogate.model.title}")
            raise Unavailable(f"No generator is shipped for {lack}. Add --train-data to train one.")
        return files

    def check_all_used(self) -> None:
        for path, why in self.unused.items():
            raise BenchmarkError(f"--generator {path} fits no row: {why}. Match it, or drop it.")

    def _misfit(self, card: Card, attack: GenerativeAttack, surrogate: Subject) -> str | None:
        if card.surrogate_sha256 != surrogate.sha256:
            return surrogate.model.title
        # At ε = 0 the ball is a point, and every generator returns the clean image.
        if self.protocol.eps not in (0, card.eps):
            return f"ε = {self.protocol.eps}"
        trained = type(attack).parse(card.settings)
        differences = (f"{key}={value}" for key, value in attack if value != getattr(trained, key))
        return next(differences, None)

    def _refuse_overlap(self, contents: Iterable[str], where: str) -> None:
        trained_on = set(contents)
        if shared := {p.photo.name for p in self.selection.pairs if p.content in trained_on}:
            raise BenchmarkError(
                f"{min(shared)} would be scored, but is also in {where} ({len(shared)} such "
                "images). Score and train on separate images."
            )


def plan_training(protocol: Protocol, workshop: Workshop, dry_run: bool = False) -> list[Training]:
    """The generators of the first attack on the first surrogate, with nothing to score."""
    method, model = (
        Method.of(protocol.attacks[0]),
        find_model(protocol.surrogates[0], protocol.size),
    )
    attack = method.attack
    if not isinstance(attack, GenerativeAttack):
        raise BenchmarkError(f"{method.title} has nothing to train. Choose cda, c-gsp or lfaa.")
    check_classes([model], protocol.targets)
    data = TrainingSet.open(protocol.train_data or protocol.data, protocol, dry_run)
    surrogate = Subject.of(model, protocol, dry_run)
    groups = attack.groups(protocol.targets)
    return [Training(workshop, protocol, method, attack, surrogate, data, g) for g in groups]
