"""Keeping the best adversarial image so far, for APGD and Square."""

import torch
from torch import Tensor

from benchmark.attack.losses import class_logit, other_logits


def label_margin(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the label's logit minus the best other one. It is negative for a wrong prediction."""
    return class_logit(logits, labels) - other_logits(logits, labels).amax(1)


class Closest:
    """For each image, the version with the lowest margin so far."""

    def __init__(self, images: Tensor, enough: float) -> None:
        self.images, self.enough = images.clone(), enough
        self.margins = torch.full((len(images),), torch.inf, device=images.device)

    def update(self, rows: Tensor, images: Tensor, margins: Tensor) -> None:
        better = margins < self.margins[rows]
        self.images[rows[better]], self.margins[rows[better]] = images[better], margins[better]

    @property
    def unfinished(self) -> Tensor:
        """Return the rows whose margin isn't yet below `-enough`."""
        return (self.margins > -self.enough).nonzero()[:, 0]
