"""Losses to minimise. Each returns one value per image, so that the batch size has no effect."""

import torch
import torch.nn.functional as F
from torch import Tensor


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(logits, targets, reduction="none")


def calibrated_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on logits divided by the top class's lead, which is treated as a constant."""
    first, second = logits.detach().topk(2).values.T
    return cross_entropy(logits / (first - second).clamp(min=1e-3)[:, None], targets)


def negative_logit(logits: Tensor, targets: Tensor) -> Tensor:
    return -class_logit(logits, targets)


def margin(logits: Tensor, targets: Tensor) -> Tensor:
    """The other classes' lead. Unlike cross-entropy, it keeps falling once the target is ahead."""
    return other_logits(logits, targets).logsumexp(1) - class_logit(logits, targets)


def half_margin(logits: Tensor, targets: Tensor) -> Tensor:
    return (margin(logits, targets) + negative_logit(logits, targets)) / 2


def class_logit(values: Tensor, classes: Tensor) -> Tensor:
    """Return, for each row of `values`, the entry of that row's class."""
    return values.gather(1, classes[:, None])[:, 0]


def other_logits(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the logits with each row's target set to −∞."""
    return logits.scatter(1, targets[:, None], -torch.inf)


def colour_shift(perturbation: Tensor, eps: float) -> Tensor:
    """A penalty on the mean colour of 16 px regions of a perturbation."""
    means = F.avg_pool2d(perturbation, min(16, perturbation.shape[-1])) / eps
    return F.smooth_l1_loss(means, torch.zeros_like(means))


LOSSES = {
    "ce": cross_entropy,
    "logit": negative_logit,
    "margin": margin,
    "half-margin": half_margin,
}
