"""From `module:name` or `FILE.py:name` to an attack's class. A function is wrapped in one."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.errors import BenchmarkError
from benchmark.experiments.torchattacks_adapter import adapt
from benchmark.plugins import import_extra, locate

AttackFunction = Callable[..., Tensor]
"""It takes (model, images, targets, eps), and perhaps `labels`."""


def attack_class(reference: str) -> type[Attack]:
    if reference.startswith("torchattacks:"):
        import_extra("torchattacks", "torchattacks")
        return adapt(locate(reference).value, reference)
    return as_attack_class(locate(reference).value, reference)


def as_attack_class(found: Any, name: str) -> type[Attack]:
    if inspect.isclass(found) and issubclass(found, Attack) and not inspect.isabstract(found):
        return found
    if inspect.isclass(found) or not _has_attack_signature(found):
        raise BenchmarkError(
            f"{name} must be a function of (model, images, targets, eps), or a subclass of "
            "benchmark.attack.interface.Attack that defines craft."
        )
    return _wrap(found, name)


def _takes_labels(function: AttackFunction) -> bool:
    return "labels" in list(inspect.signature(function).parameters)[4:]


def _has_attack_signature(function: AttackFunction) -> bool:
    try:
        labels = {"labels": None} if _takes_labels(function) else {}
        inspect.signature(function).bind(*range(4), **labels)
    except TypeError:
        return False
    return True


def _wrap(function: AttackFunction, name: str) -> type[Attack]:
    class FunctionAttack(Attack):
        title = name
        goals = ("targeted", "untargeted") if _takes_labels(function) else ("targeted",)
        fast_surrogate = getattr(function, "fast_surrogate", False)

        def craft(self, model: Surrogate, batch: Batch) -> Tensor:
            targets = batch.targets if batch.goal == "targeted" else None
            labels = {"labels": batch.labels} if _takes_labels(function) else {}
            return function(model, batch.images, targets, batch.eps, **labels)

        def files(self, targets: Sequence[int]) -> list[Path]:
            return [Path(file) for file in getattr(function, "files", ())]

    return FunctionAttack
