"""Naming the modules and attacks that a caller passes, since a Protocol holds only names."""

from itertools import count
from typing import Any

from torch import nn

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.interface import Attack
from benchmark.errors import BenchmarkError
from benchmark.experiments.attack_lookup import AttackFunction, as_attack_class
from benchmark.runner.context import RunContext

AttackLike = str | Attack | type[Attack] | AttackFunction
ModelLike = str | nn.Module


def check_model(model: object) -> None:
    if not isinstance(model, str | nn.Module):
        raise BenchmarkError(
            f"A model must be a name or a torch.nn.Module, not a {type(model).__name__}."
        )


def model_name(model: ModelLike, context: RunContext) -> str:
    check_model(model)
    if isinstance(model, str):
        return model
    # A module that is both a surrogate and a victim gets one name.
    names = (name for name, module in context.modules.items() if module is model)
    return next(names, None) or _add(context.modules, type(model).__name__, model)


def attack_name(attack: AttackLike, context: RunContext) -> str:
    if isinstance(attack, str):
        return attack
    name = getattr(attack, "__name__", type(attack).__name__)
    instance = attack if isinstance(attack, Attack) else as_attack_class(attack, name).parse({})
    if isinstance(instance, GenerativeAttack):
        raise BenchmarkError(
            'Give a generative attack by name, such as "lfaa@k=3" or "my.py:Mine".'
        )
    return _add(context.attacks, name, instance)


def _add(named: dict[str, Any], stem: str, value: object) -> str:
    """Add `value` as `python:stem`, or with a number after that if the name is taken."""
    names = (f"python:{stem}" if n == 1 else f"python:{stem}-{n}" for n in count(1))
    name = next(name for name in names if name not in named)
    named[name] = value
    return name
