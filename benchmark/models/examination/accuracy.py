"""Stopping a run whose model fails on the clean images, and naming the likeliest cause."""

from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmark.errors import BenchmarkError
from benchmark.models.examination.class_order import wrong_class_order
from benchmark.models.examination.normalisation import wrong_normalisation
from benchmark.models.model import Model

MIN_IMAGES = 10
NEAR_CHANCE = 0.05


def check_accuracy(
    model: Model,
    predictions: Tensor,
    labels: Tensor,
    read: Callable[[Tensor], Tensor],
    device: torch.device,
) -> None:
    """Raise an error if accuracy is too low. `read` returns labelled images by their indices."""
    accuracy = (predictions == labels).float().mean().item()
    cause = wrong_class_order(predictions, labels, model.classes)
    if not cause and model.examination:
        cause = wrong_normalisation(model, predictions, labels, read, device)
    if cause or (cause := _uninformative(model, predictions, labels, accuracy)):
        raise BenchmarkError(
            f"{model.name} gets only {accuracy:.0%} of the clean images right. {cause}"
        )


def refuse_constant(model: Model, predictions: Tensor, labels: Sequence[int] = ()) -> None:
    """Refuse a user's victim that always gives one answer, since it would look robust."""
    if not model.examination or len(predictions.unique()) > 1:
        return
    repeated_labels = sum(count > 1 for count in Counter(labels).values())
    if model.examination.is_constant or repeated_labels > 1:
        raise BenchmarkError(
            f"{model.name} is constant: it gives every image the class {int(predictions[0])}. "
            "Check that its weights were loaded, and that it takes RGB in [0, 1]."
        )


def _uninformative(model: Model, predictions: Tensor, labels: Tensor, accuracy: float) -> str:
    remedy = "Check that the labels are its classes, and that it takes RGB in [0, 1]."
    counts = labels.unique(return_counts=True)[1]
    if len(labels) < MIN_IMAGES:
        return ""
    commonest = (counts.max() / len(labels)).item()
    # An ImageNet model needn't beat the commonest label, as a folder may hold mostly one class.
    is_narrow = commonest > 0.5 and len(counts) <= model.classes / 2
    if accuracy <= commonest and not is_narrow:
        return f"Always naming the commonest label gets {commonest:.0%}. {remedy}"
    return remedy if accuracy <= 1 / model.classes + NEAR_CHANCE else ""
