"""The loop that the iterative attacks share: momentum on a loss, a transform and a smoother."""

from collections.abc import Iterator, Sequence

import torch
from pydantic import Field
from torch import Tensor

from baselines.diversity import enlarge_and_pad
from benchmark.attack.fields import Fraction, Odd, Positive
from benchmark.attack.filters import blur
from benchmark.attack.interface import Batch, SteppedAttack, Surrogate
from benchmark.attack.losses import cross_entropy


class IterativeAttack(SteppedAttack):
    """An attack is its settings, and whichever of `loss`, `transform` and `smooth` it overrides."""

    step: Positive = 0.1
    """The size of a step, as a share of ε."""
    momentum: float = Field(1, ge=0)
    normalise: bool = True
    """Whether each gradient is scaled to a mean magnitude of 1 before it joins the momentum."""
    diversity: Fraction = 0
    """The chance that a step sees its images enlarged and padded."""
    fill: Fraction = 0.5
    """The grey of that padding: mid-grey in TensorFlow references, black in PyTorch ones."""
    swapped_margins: bool = False
    """Whether to pad with the slip in Zhao et al.'s code, to repeat their figures."""
    kernel: Odd = 1
    """The side of the Gaussian that smooths each gradient."""

    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        images, velocity = batch.images, torch.zeros_like(batch.images)
        floor, ceiling = (images - batch.eps).clamp(min=0), (images + batch.eps).clamp(max=1)
        for step in range(1, steps[-1] + 1):
            images = images.detach().requires_grad_()
            loss = self.loss(model(self.transform(images)), batch).sum()
            gradient = self.smooth(torch.autograd.grad(loss, images)[0].contiguous())
            velocity.mul_(self.momentum).add_(_unit(gradient) if self.normalise else gradient)
            images = images.detach().sub(velocity.sign(), alpha=self.step * batch.eps)
            images.clamp_(floor, ceiling)
            if step in steps:
                # The sign of NaN is 0, so a broken surrogate would pass for one that resists.
                yield images.where(velocity.isfinite(), torch.nan)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(logits, batch.targets)

    def transform(self, images: Tensor) -> Tensor:
        if torch.rand(()) < self.diversity:
            return enlarge_and_pad(images, self.fill, swapped=self.swapped_margins)
        return images

    def smooth(self, gradient: Tensor) -> Tensor:
        # The kernel spans three standard deviations each way.
        return blur(gradient, self.kernel, (self.kernel - 1) / 6) if self.kernel > 1 else gradient


def _unit(gradient: Tensor) -> Tensor:
    magnitude = gradient.abs().mean(dim=(1, 2, 3), keepdim=True)
    # A won image can have no gradient at all. Adding a constant instead would shrink tiny ones.
    return gradient / magnitude.masked_fill(magnitude == 0, 1)
