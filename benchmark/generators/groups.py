"""Dividing many targets into groups of dissimilar classes, one for each generator (C-GSP)."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.errors import BenchmarkError


def diverse_groups(targets: Sequence[int], most: int, vectors: Tensor) -> list[tuple[int, ...]]:
    """Return groups of at most `most` targets. `vectors` has a row for each class."""
    left = sorted(targets)
    directions = F.normalize(vectors.double(), dim=1)
    distances = torch.cdist(directions, directions)
    kernel = (-0.5 * (distances / distances[left][:, left].median()) ** 2).exp()
    groups = []
    for remaining in range(math.ceil(len(left) / most), 0, -1):
        chosen = _largest_determinant(kernel[left][:, left], math.ceil(len(left) / remaining))
        groups.append(tuple(sorted(left[index] for index in chosen)))
        left = [target for target in left if target not in groups[-1]]
    return groups


def class_vectors(surrogate: nn.Module, classes: int) -> Tensor:
    """Return the weights of the surrogate's last layer: one row for each class."""
    for layer in reversed(list(surrogate.modules())):
        if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) >= classes:
            return layer.weight[-classes:].flatten(1)
    raise BenchmarkError("The surrogate has no last layer to group by. Raise training.group.")


def _largest_determinant(kernel: Tensor, count: int) -> list[int]:
    """Greedily choose `count` items whose part of `kernel` has a large determinant."""
    chosen: list[int] = []
    for _ in range(count):
        gains = kernel.diagonal().clone()  # The factor by which each item would raise it.
        gains[chosen] = -torch.inf
        chosen.append(best := int(gains.argmax()))
        kernel = kernel - kernel[best].outer(kernel[best]) / gains[best].clamp(min=1e-12)
    return chosen
