"""Carrying out a plan."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark.data.photos import prepare
from benchmark.models.examination.accuracy import check_accuracy, refuse_constant
from benchmark.runner.plan import Plan
from benchmark.runner.units.unit import Unit


def execute(plan: Plan, work: Callable[[Sequence[Unit]], None]) -> None:
    """`work` computes a list of units. Clean images come first, to catch a broken model early."""
    work(plan.importing)
    for name in plan.clean:
        work([*plan.clean[name], *plan.unpaired[name]])
        if not plan.models[name].is_paid:
            check_clean_images(plan, name)
    work(plan.training)
    # If another run finishes a long attack, its shorter versions may still be missing.
    while pending := [unit for unit in plan.crafting if not unit.done]:
        work(pending)
    work(plan.scoring)
    work([unit for units in plan.direct.values() for unit in units])


def check_clean_images(plan: Plan, name: str) -> None:
    """Refuse a model that fails on clean images, since it would look perfectly robust."""
    model, labelled = plan.models[name], plan.selection.labelled
    predicted = plan.clean_predictions(name)

    def read(rows: Tensor) -> Tensor:
        return prepare([labelled[row].photo for row in rows.tolist()], plan.protocol.size)

    if labelled:
        predictions = torch.tensor([predicted[pair.photo.name] for pair in labelled])
        labels = torch.tensor([pair.label for pair in labelled])
        check_accuracy(model, predictions, labels, read, plan.context.hardware.device)
    if name in plan.protocol.victims:  # A constant surrogate's rows say that it has no gradient.
        refuse_constant(model, torch.tensor([*predicted.values()]), [p.label for p in labelled])
