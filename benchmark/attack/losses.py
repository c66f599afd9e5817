"""Losses to minimise, one value per image, so that no image depends on its batch."""

import torch
import torch.nn.functional as F
from torch import Tensor


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(logits, targets, reduction="none")


def negative_logit(logits: Tensor, targets: Tensor) -> Tensor:
    return -pick(logits, targets)


def margin(logits: Tensor, targets: Tensor) -> Tensor:
    """The rivals' lead. Unlike cross-entropy, it goes on falling once the target has won."""
    return rivals(logits, targets).logsumexp(1) - pick(logits, targets)


def half_margin(logits: Tensor, targets: Tensor) -> Tensor:
    return (margin(logits, targets) + negative_logit(logits, targets)) / 2


def pick(values: Tensor, classes: Tensor) -> Tensor:
    """Each row's value for its own class."""
    return values.gather(1, classes[:, None])[:, 0]


def rivals(logits: Tensor, targets: Tensor) -> Tensor:
    """The logits, with each row's target out of the running."""
    return logits.scatter(1, targets[:, None], -torch.inf)


LOSSES = {
    "ce": cross_entropy,
    "logit": negative_logit,
    "margin": margin,
    "half-margin": half_margin,
}
