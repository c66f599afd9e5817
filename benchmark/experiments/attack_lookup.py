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

AttackFunction = Callable[[Surrogate, Tensor, Tensor, float], Tensor]


def attack_class(reference: str) -> type[Attack]:
    if reference.startswith("torchattacks:"):
        import_extra("torchattacks", "torchattacks")
        return adapt(locate(reference).value, reference)
    return as_attack_class(locate(reference).value, reference)


def as_attack_class(found: Any, name: str) -> type[Attack]:
    if inspect.isclass(found) and issubclass(found, Attack) and not inspect.isabstract(found):
        return found
    if inspect.isclass(found) or not _takes_four_arguments(found):
        raise BenchmarkError(
            f"{name} must be a function of (model, images, targets, eps), or a subclass of "
            "benchmark.attack.interface.Attack that defines craft."
        )
    return _wrap(found, name)


def _takes_four_arguments(function: AttackFunction) -> bool:
    try:
        inspect.signature(function).bind(*range(4))
    except TypeError:
        return False
    return True


def _wrap(function: AttackFunction, name: str) -> type[Attack]:
    class FunctionAttack(Attack):
        title = name
        fast_surrogate = getattr(function, "fast_surrogate", False)

        def craft(self, model: Surrogate, batch: Batch) -> Tensor:
            return function(model, batch.images, batch.targets, batch.eps)

        def files(self, targets: Sequence[int]) -> list[Path]:
            return [Path(file) for file in getattr(function, "files", ())]

    return FunctionAttack
