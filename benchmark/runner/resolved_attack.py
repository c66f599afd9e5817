"""An attack with its settings, its name in the run, and its cache key."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.errors import BenchmarkError
from benchmark.experiments.attack_lookup import attack_class
from benchmark.experiments.protocol import AttackChoice
from benchmark.files import digest, file_digest
from benchmark.parsing import base_of, split_name
from benchmark.plugins import locate
from benchmark.runner.fingerprint import fingerprint
from benchmark.settings import Goal


@dataclass(frozen=True)
class ResolvedAttack:
    name: str
    instance: Attack
    key: str
    file: Path | None = None
    """Where it is defined, unless it was passed from Python."""

    @classmethod
    def of(
        cls, choice: AttackChoice, targets: Sequence[int], instances: Mapping[str, Attack]
    ) -> Self:
        """`instances` are the attacks that were passed from Python."""
        if choice.name in instances:
            # It may depend on anything in the caller's memory, so its images are never reused.
            return cls(choice.name, instances[choice.name], uuid.uuid4().hex)
        attack = attack_class(choice.reference).parse(choice.settings, owner=choice.name)
        located = locate(choice.reference)
        files = dict.fromkeys(attack.files(targets))
        if absent := [file for file in files if not file.is_file()]:
            raise BenchmarkError(f"{choice.name} needs {absent[0]}, which isn't a file. Check it.")
        # Two files with the same code may read different files beside them.
        code = choice.reference, fingerprint(located.file), located.code
        key = digest(code, choice.settings, [*map(file_digest, files)])
        return cls(choice.name, attack, key, located.file)

    @property
    def base(self) -> str:
        """Its name without any `@settings`."""
        return base_of(self.name)

    @property
    def title(self) -> str:
        # A user's subclass inherits the title of a built-in attack, and must not be shown as it.
        return self.instance.title if self.instance.is_built_in() else self.base

    @property
    def label(self) -> str:
        """Its title, followed by any `@settings`."""
        settings = ",".join(split_name(self.name)[1])
        return f"{self.title} ({settings})" if settings else self.title

    @property
    def needs_gradient(self) -> bool:
        """Whether it is known to need one. A user's attack fails later, if it asks for one."""
        return self.instance.is_built_in() and self.instance.gradient_passes() > 0

    def require_goal(self, goal: Goal) -> None:
        if goal in self.instance.goals:
            return
        if goal == "targeted":
            raise BenchmarkError(
                f"{self.title} aims at no target. Add --untargeted. Or list it in an experiment's "
                "direct_attacks, to run it on each victim as `--experiment robustness` does."
            )
        remedy = "Choose untargeted attacks with --attack, such as mi-fgsm."
        if not self.instance.is_built_in():
            remedy = "A function must take `labels`, and a class must list 'untargeted' in `goals`."
        raise BenchmarkError(f"{self.title} can only aim at a target. {remedy}")

    def continues(self, other: "ResolvedAttack") -> bool:
        """Return whether `other` is this attack with fewer steps."""
        long, short = self.instance, other.instance
        if not (
            long.is_built_in() and isinstance(long, SteppedAttack) and type(short) is type(long)
        ):
            return False
        return short.steps < long.steps and short.model_copy(update={"steps": long.steps}) == long
