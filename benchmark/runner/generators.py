"""Where a row's generators come from: the user's files, training, or those that ship."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmark.attack.generative import GenerativeAttack
from benchmark.data.photos import content_digests
from benchmark.data.sample import sample_photos
from benchmark.errors import BenchmarkError, Unavailable
from benchmark.experiments.protocol import Protocol
from benchmark.files import file_digest
from benchmark.runner.context import RunContext
from benchmark.runner.crafter import GeneratorFile
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.runner.training_set import TrainingSet
from benchmark.runner.units.training import TrainingUnit, plan_training
from benchmark.training.card import Card
from benchmark.training.generator_file import read_card

MIN_SAMPLES = 8


@dataclass
class GeneratorFinder:
    protocol: Protocol
    context: RunContext
    targets: Sequence[int]
    scored: Mapping[str, str] | None
    """The names of the images that will be scored, by content; None if they aren't known."""
    dry_run: bool = False
    training: list[TrainingUnit] = field(default_factory=list)
    """The generators that `provide` found must be trained."""

    def __post_init__(self) -> None:
        self.given = [Path(file).expanduser() for file in self.protocol.generators]
        self.unused = dict.fromkeys(self.given, "its attack or its targets aren't in this run")
        self.data = None
        if self.protocol.train_data is not None:
            self.data = TrainingSet.open(self.protocol.train_data, self.protocol, self.dry_run)
            self.refuse_overlap(self.data.contents, "--train-data")

    def provide(
        self, resolved: ResolvedAttack, attack: GenerativeAttack, surrogate: ResolvedModel
    ) -> list[GeneratorFile]:
        """Return generators for every target, or raise `Unavailable`."""
        files, lack = self._find(resolved, attack, surrogate)
        wanted = set(self.targets).difference(*(file.targets for file in files))
        if not wanted:
            return files
        if data := self.data or (None if attack.uses_profile_recipe else self._spare_samples):
            if surrogate.gradient_fault:
                raise Unavailable(surrogate.gradient_fault)
            # Groups are of all the protocol's targets, so that they don't depend on --images.
            served = set(self.targets) - wanted
            pool = sorted(wanted.union(self.protocol.targets) - served)
            units = plan_training(self.context, self.protocol, resolved, surrogate, data, pool)
            units = [unit for unit in units if wanted.intersection(unit.targets)]
            self.training += units
            return files + [GeneratorFile(unit.path, unit.key, unit.targets) for unit in units]
        if any(file.path in self.given for file in files):
            raise BenchmarkError(
                f"The generators given for {resolved.name} lack class {min(wanted)}. "
                "Name their classes with --target, or add --train-data to train the rest."
            )
        lack = lack or f"class {min(wanted)} on {surrogate.model.title}"
        raise Unavailable(
            f"{resolved.title} ships no generator for {lack}. Add --train-data to train one."
        )

    def _find(
        self, resolved: ResolvedAttack, attack: GenerativeAttack, surrogate: ResolvedModel
    ) -> tuple[list[GeneratorFile], str]:
        """Return the matching files and, if a target has none, what the closest file lacks."""
        files, wanted, near_misses = [], set(self.targets), []
        for path in [*self.given, *([] if self.data else attack.shipped())]:
            card = read_card(path)
            if card.attack != resolved.base or wanted.isdisjoint(card.targets):
                continue
            if mismatches := self._mismatches(card, attack, surrogate, path not in self.given):
                near_misses.append((mismatches, card.targets))
                if path in self.unused:
                    self.unused[path] = f"it wasn't trained for {mismatches[0]}"
                continue
            self.refuse_overlap(card.photos, f"the training photos of {path.name}")
            files.append(GeneratorFile(path, file_digest(path), card.targets))
            wanted -= set(card.targets)
            self.unused.pop(path, None)
        lacks = [
            mismatches for mismatches, targets in near_misses if min(wanted, default=-1) in targets
        ]
        return files, min(lacks, key=len, default=[""])[0]

    def _mismatches(
        self, card: Card, attack: GenerativeAttack, surrogate: ResolvedModel, shipped: bool
    ) -> list[str]:
        mismatches = []
        if card.surrogate_sha256 != surrogate.sha256:
            mismatches.append(surrogate.model.title)
        else:
            pairs = zip(surrogate.model.defense_settings, card.defense_settings, strict=False)
            mismatches += (ours for ours, theirs in pairs if ours != theirs)
        # At ε = 0, every generator returns the clean image.
        if self.protocol.eps not in (0, card.eps):
            mismatches.append(f"ε = {self.protocol.eps}")
        settings = attack.mismatches(attack.from_card(card), shipped)
        return mismatches + [f"{name}={value}" for name, value in settings.items()]

    @cached_property
    def _spare_samples(self) -> TrainingSet | None:
        """The sample photos that aren't being scored, if there are enough to train on."""
        if self.scored is None or self.protocol.eps == 0:
            return None
        photos = sample_photos()
        pairs = zip(photos, content_digests(photos), strict=True)
        spare = {photo: content for photo, content in pairs if content not in self.scored}
        if len(spare) < MIN_SAMPLES:
            return None
        return TrainingSet(list(spare), list(spare.values()), self.protocol.size)

    def refuse_overlap(self, contents: Iterable[str], where: str) -> None:
        scored = self.scored or {}
        if shared := {scored[content] for content in contents if content in scored}:
            raise BenchmarkError(
                f"{min(shared)} would be scored, but is also in {where} ({len(shared)} such "
                "images). Score and train on separate images."
            )
