"""Carrying out a plan."""

from collections.abc import Callable, Sequence

import torch

from benchmark.errors import BenchmarkError
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.plan import Plan
from benchmark.runner.units.unit import Unit

FEWEST_IMAGES_TO_JUDGE = 10
NEAR_CHANCE = 0.05


def execute(plan: Plan, work: Callable[[Sequence[Unit]], None]) -> None:
    """Clean accuracy comes early: a model that can't see would look perfectly robust."""
    work(plan.importing)
    for name, units in plan.clean.items():
        work(units)
        _refuse_near_chance(plan, name)
    work(plan.training)
    # Another run may finish a long unit, and so leave us the snapshots that it would have stored.
    while pending := [unit for unit in plan.crafting if not unit.done]:
        work(pending)
    work(plan.scoring)


def _refuse_near_chance(plan: Plan, name: str) -> None:
    pairs, model = plan.selection.pairs, plan.models[name]
    labelled = {pair.photo for pair in pairs if pair.label != NO_LABEL}
    if len(labelled) < FEWEST_IMAGES_TO_JUDGE or model.is_paid:
        return
    labels = torch.tensor([pair.label for pair in pairs])
    known = labels != NO_LABEL
    predictions = torch.cat([unit.read()["prediction"] for unit in plan.clean[name]])

    def accuracy(offset: int) -> float:
        return (predictions == labels + offset)[known].float().mean().item()

    if accuracy(0) > 1 / model.classes + NEAR_CHANCE:
        return
    if max(accuracy(-1), accuracy(1)) > 0.5:
        remedy = "The labels are off by one: make both the labels and the model count from 0."
    else:
        remedy = "Check that the labels are its classes, and that it takes RGB in [0, 1]."
    raise BenchmarkError(f"{name} gets only {accuracy(0):.0%} of the clean images right. {remedy}")
