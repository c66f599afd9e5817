"""APGD: projected gradient ascent that halves its own step size when progress stalls.

Croce and Hein, Reliable Evaluation of Adversarial Robustness with an Ensemble of Diverse
Parameter-free Attacks, ICML 2020. https://arxiv.org/abs/2003.01690
"""

from collections.abc import Callable
from functools import partial

import torch
from pydantic import Field
from torch import Tensor

from baselines.white_box.closest import Closest, label_margin
from benchmark.attack.budget import project
from benchmark.attack.fields import Steps
from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.attack.losses import class_logit, cross_entropy, other_logits

MOMENTUM = 0.25
RISING_SHARE = 0.75
"""The step size is halved unless the loss rose in more than this share of the recent steps."""
ENOUGH = 0.5
"""An image is finished once a wrong class leads by this many logits, more than bf16's error."""

Loss = Callable[[Tensor, Tensor], Tensor]
"""A loss to maximise. It takes the logits of some rows of the batch, and those rows' indices."""


class APGD(Attack):
    """APGD on cross-entropy. Untargeted, and run on the victim itself."""

    title = "APGD-CE"
    goals = ("untargeted",)

    steps: Steps = 100

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        closest = Closest(batch.images, ENOUGH)
        self.ascend(model, batch, closest, lambda z, rows: cross_entropy(z, batch.labels[rows]))
        return closest.images

    def gradient_passes(self) -> int:
        return self.steps

    def ascend(self, model: Surrogate, batch: Batch, closest: Closest, loss: Loss) -> None:
        """Run once from a random start, on the images that aren't misclassified yet."""
        clean, eps = batch.images, batch.eps

        def evaluate(images: Tensor) -> tuple[Tensor, Tensor]:
            """Return the loss and its gradient at the nearest 8-bit images; 0 if finished."""
            rows = closest.unfinished
            rounded = ((255 * images[rows]).round() / 255).requires_grad_()
            logits = model(rounded)
            values, gradient = clean.new_zeros(len(clean)), torch.zeros_like(clean)
            found = loss(logits, rows)
            values[rows] = found.detach()
            (gradient[rows],) = torch.autograd.grad(found.sum(), rounded)
            closest.update(
                rows, rounded.detach(), label_margin(logits.detach(), batch.labels[rows])
            )
            return values, gradient

        if not len(closest.unfinished):
            return
        images = previous = project(clean + eps * (2 * torch.rand_like(clean[0]) - 1), clean, eps)
        value, gradient = evaluate(images)
        best_images, best_value, best_gradient = images.clone(), value.clone(), gradient.clone()
        size = torch.full_like(value, 2 * eps)
        rises, halved = torch.zeros_like(value), torch.ones_like(value, dtype=torch.bool)
        best_at_check, intervals = value, _intervals(self.steps)
        for step in range(1, self.steps + 1):
            if not len(closest.unfinished):
                return
            ahead = project(images + size[:, None, None, None] * gradient.sign(), clean, eps)
            if step > 1:
                ahead = ahead.lerp(2 * images - previous, MOMENTUM)
            previous, images, last_value = images, project(ahead, clean, eps), value
            value, gradient = evaluate(images)
            rises += value > last_value
            better = value > best_value
            best_images[better], best_gradient[better] = images[better], gradient[better]
            best_value = best_value.maximum(value)
            if step in intervals:
                stalled = ~halved & (best_value <= best_at_check)
                halved = stalled | (rises <= RISING_SHARE * intervals[step])
                size[halved] /= 2
                images[halved], gradient[halved] = best_images[halved], best_gradient[halved]
                rises, best_at_check = torch.zeros_like(rises), best_value


class TargetedAPGD(APGD):
    """APGD on the DLR loss, towards each runner-up class in turn. Any wrong class is a success."""

    title = "APGD-T"

    classes: int = Field(9, ge=1, le=999)
    """How many runners-up to try."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        with torch.no_grad():
            others = other_logits(model(batch.images), batch.labels)
        closest = Closest(batch.images, ENOUGH)
        for targets in others.topk(min(self.classes, others.shape[1] - 1)).indices.T:
            self.ascend(model, batch, closest, partial(dlr, batch.labels, targets))
        return closest.images

    def gradient_passes(self) -> int:
        return self.steps * self.classes


def dlr(labels: Tensor, targets: Tensor, logits: Tensor, rows: Tensor) -> Tensor:
    """The DLR loss: the target's lead over the label, divided by the logits' spread."""
    lead = class_logit(logits, targets[rows]) - class_logit(logits, labels[rows])
    if logits.shape[1] < 4:  # The spread needs four classes.
        return lead
    first, _, third, fourth = logits.topk(4).values.T
    unit: Tensor = first - (third + fourth) / 2
    return lead / (unit + 1e-12)


def _intervals(steps: int) -> dict[int, int]:
    """Return the steps at which progress is checked, each with its distance from the last."""
    length, shrink, shortest = (max(int(share * steps), 1) for share in (0.22, 0.03, 0.06))
    intervals, step = {}, length
    while step <= steps:
        intervals[step] = length
        length = max(length - shrink, shortest)
        step += length
    return intervals
