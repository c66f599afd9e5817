"""An attack as this run uses it."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.attack.lookup import attack_class
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import AttackChoice
from benchmark.experiments.spelling import base_of, split_name
from benchmark.files import digest, file_digest
from benchmark.plugins import locate
from benchmark.runner.fingerprint import fingerprint


@dataclass(frozen=True)
class Method:
    name: str
    attack: Attack
    key: str

    @classmethod
    def of(cls, choice: AttackChoice, targets: Sequence[int]) -> "Method":
        attack = attack_class(choice.reference).parse(choice.settings, owner=choice.name)
        located = locate(choice.reference)
        files = dict.fromkeys(attack.files(targets))
        if absent := [file for file in files if not file.is_file()]:
            raise BenchmarkError(f"{choice.name} needs {absent[0]}, which isn't a file. Check it.")
        code = choice.reference.rpartition(":")[2], fingerprint(located.file), located.code
        return cls(choice.name, attack, digest(code, choice.settings, [*map(file_digest, files)]))

    @property
    def base(self) -> str:
        """Its name, without a row's own settings."""
        return base_of(self.name)

    @property
    def is_ours(self) -> bool:
        return ":" not in self.base

    @property
    def title(self) -> str:
        # A user's subclass of one of ours inherits its title, and must not pass for it.
        return self.attack.title if self.is_ours else self.base

    @property
    def label(self) -> str:
        """Its title, with the settings that tell its row from a namesake's."""
        settings = ",".join(split_name(self.name)[1])
        return f"{self.title} ({settings})" if settings else self.title

    @property
    def needs_gradient(self) -> bool:
        """Whether it is known to. A user's attack is stopped once it asks for a broken one."""
        return self.attack.is_built_in() and self.attack.gradient_passes() > 0

    def continues(self, other: "Method") -> bool:
        """Whether `other` is the first steps of this."""
        long, short = self.attack, other.attack
        if not (self.is_ours and isinstance(long, SteppedAttack) and type(short) is type(long)):
            return False
        return short.steps < long.steps and short.model_copy(update={"steps": long.steps}) == long
