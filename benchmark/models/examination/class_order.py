"""Recognising a model whose classes are in another order than the labels'."""

import torch
from torch import Tensor

from benchmark.models.examination.sign_test import clearly_better


def wrong_class_order(predictions: Tensor, labels: Tensor, classes: int) -> str:
    """Return an error message if the predictions are clearly better in another class order."""
    is_right = predictions == labels
    as_text = torch.tensor(sorted(range(classes), key=str))
    if clearly_better(as_text[predictions] == labels, is_right):
        return (
            "Its classes are sorted as text (0, 1, 10, 11, 2, …), as ImageFolder sorts numbered "
            "folders. List them in that order in a file, and give it as --classes."
        )
    if any(clearly_better(predictions + shift == labels, is_right) for shift in (-1, 1)):
        return "The labels are off by one: make both the labels and the model count from 0."
    if not is_right.all() and clearly_better(_reordered(predictions, labels) == labels, is_right):
        return (
            "It gets far more with its classes in another order. List their names in the order of "
            "its outputs in a file, and give it as --classes."
        )
    return ""


def _reordered(predictions: Tensor, labels: Tensor) -> Tensor:
    """Permute each half's predictions in the way that fits the other half's labels best."""
    from scipy.optimize import linear_sum_assignment  # It takes a third of a second to import.

    classes, (predicted, true) = torch.stack([predictions, labels]).unique(return_inverse=True)
    order, result = labels.argsort(stable=True), predictions.clone()
    halves = order[::2], order[1::2]
    for fitted, judged in (halves, halves[::-1]):
        counts = torch.eye(len(classes)) / 4  # On a tie, a class keeps its place.
        counts.index_put_((predicted[fitted], true[fitted]), torch.tensor(1.0), accumulate=True)
        _, permutation = linear_sum_assignment(counts.numpy(), maximize=True)
        result[judged] = classes[permutation][predicted[judged]]
    return result
