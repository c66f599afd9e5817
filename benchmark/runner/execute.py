"""Carrying out a plan."""

from collections.abc import Callable, Sequence

import torch

from benchmark.errors import BenchmarkError
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.plan import Plan
from benchmark.runner.unit import Unit

FEWEST_IMAGES_TO_JUDGE = 10
NEAR_CHANCE = 0.05


def execute(plan: Plan, work: Callable[[Sequence[Unit]], None]) -> None:
    """Clean accuracy comes first: a model that can't see would look perfectly robust."""
    for name, units in plan.clean.items():
        work(units)
        _refuse_near_chance(plan, name)
    work(plan.attack_units)


def _refuse_near_chance(plan: Plan, name: str) -> None:
    pairs = plan.selection.pairs
    if len({pair.photo for pair in pairs if pair.label != NO_LABEL}) < FEWEST_IMAGES_TO_JUDGE:
        return
    labels = torch.tensor([pair.label for pair in pairs])
    predictions = torch.cat([unit.read("prediction") for unit in plan.clean[name]])

    def accuracy(offset: int) -> float:
        return (predictions == labels + offset).float().mean().item()

    if accuracy(0) > 1 / plan.models[name].classes + NEAR_CHANCE:
        return
    if max(accuracy(-1), accuracy(1)) > 0.5:
        remedy = "The labels are off by one: make both the labels and the model count from 0."
    else:
        remedy = "Check that the labels are its classes, and that it takes RGB in [0, 1]."
    raise BenchmarkError(f"{name} gets only {accuracy(0):.0%} of the clean images right. {remedy}")
