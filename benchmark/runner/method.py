"""An attack as this run uses it."""

from dataclasses import dataclass

from benchmark.attack.interface import Attack
from benchmark.attack.lookup import attack_class
from benchmark.experiments.protocol import AttackChoice
from benchmark.files import digest
from benchmark.plugins import locate
from benchmark.runner.fingerprint import fingerprint


@dataclass(frozen=True)
class Method:
    name: str
    attack: Attack
    key: str

    @classmethod
    def of(cls, choice: AttackChoice) -> "Method":
        attack = attack_class(choice.reference).parse(choice.settings, owner=choice.name)
        _, file = locate(choice.reference)
        key = digest(choice.reference.rpartition(":")[2], choice.settings, fingerprint(file))
        return cls(choice.name, attack, key)

    @property
    def is_ours(self) -> bool:
        return ":" not in self.name

    @property
    def title(self) -> str:
        # A user's subclass of one of ours inherits its title, and must not pass for it.
        return self.attack.title if self.is_ours else self.name
