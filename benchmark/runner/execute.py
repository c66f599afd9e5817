"""Carrying out a plan."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark.data.photos import prepare
from benchmark.models.examination.accuracy import check_accuracy, refuse_constant
from benchmark.runner.plan import Plan
from benchmark.runner.units.unit import Unit


def execute(plan: Plan, work: Callable[[Sequence[Unit]], None]) -> None:
    """Clean accuracy comes early: a model that can't see would look perfectly robust."""
    work(plan.importing)
    for name in plan.clean:
        work([*plan.clean[name], *plan.unpaired[name]])
        if not plan.models[name].is_paid:
            _check_clean_images(plan, name)
    work(plan.training)
    # Another run may finish a long unit, and so leave us the snapshots that it would have stored.
    while pending := [unit for unit in plan.crafting if not unit.done]:
        work(pending)
    work(plan.scoring)
    work([unit for units in plan.direct.values() for unit in units])


def _check_clean_images(plan: Plan, name: str) -> None:
    model, labelled = plan.models[name], plan.selection.labelled
    predicted = plan.clean_predictions(name)

    def read(rows: Tensor) -> Tensor:
        return prepare([labelled[row].photo for row in rows.tolist()], plan.protocol.size)

    if labelled:
        predictions = torch.tensor([predicted[pair.photo.name] for pair in labelled])
        labels = torch.tensor([pair.label for pair in labelled])
        check_accuracy(model, predictions, labels, read, plan.workshop.hardware.device)
    if name in plan.protocol.victims:  # A constant surrogate's rows say that it has no gradient.
        refuse_constant(model, torch.tensor([*predicted.values()]), [p.label for p in labelled])
