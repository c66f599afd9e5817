"""The loop that the iterative attacks share: momentum on a loss, a transform and a smoother."""

import torch
from pydantic import Field
from torch import Tensor

from baselines.diversity import enlarge_and_pad
from benchmark.attack.budget import project
from benchmark.attack.fields import Count, Fraction, Odd, Positive
from benchmark.attack.filters import blur
from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.attack.losses import cross_entropy


class IterativeAttack(Attack):
    """An attack is its settings, and whichever of `loss`, `transform` and `smooth` it overrides."""

    steps: Count = 10
    step: Positive = 0.1
    """The size of a step, as a share of ε."""
    momentum: float = Field(1, ge=0)
    normalise: bool = True
    """Whether each gradient is scaled to a mean magnitude of 1 before it joins the momentum."""
    diversity: Fraction = 0
    """The chance that a step sees its images enlarged and padded."""
    fill: Fraction = 0.5
    """The grey of that padding: mid-grey in TensorFlow references, black in PyTorch ones."""
    kernel: Odd = 1
    """The side of the Gaussian that smooths each gradient."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        images, velocity = batch.images, torch.zeros_like(batch.images)
        for _ in range(self.steps):
            images = images.detach().requires_grad_()
            loss = self.loss(model(self.transform(images)), batch).sum()
            gradient = self.smooth(torch.autograd.grad(loss, images)[0].contiguous())
            velocity = self.momentum * velocity + (_unit(gradient) if self.normalise else gradient)
            images = images.detach() - self.step * batch.eps * velocity.sign()
            images = project(images, batch.images, batch.eps)
        # The sign of NaN is 0, so a broken surrogate would pass for one that resists the attack.
        return images.where(velocity.isfinite(), torch.nan)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(logits, batch.targets)

    def transform(self, images: Tensor) -> Tensor:
        return enlarge_and_pad(images, self.fill) if torch.rand(()) < self.diversity else images

    def smooth(self, gradient: Tensor) -> Tensor:
        # The kernel spans three standard deviations each way.
        return blur(gradient, self.kernel, (self.kernel - 1) / 6) if self.kernel > 1 else gradient

    def gradient_passes(self) -> int:
        return self.steps


def _unit(gradient: Tensor) -> Tensor:
    magnitude = gradient.abs().mean(dim=(1, 2, 3), keepdim=True)
    # A won image can have no gradient at all. Adding a constant instead would shrink tiny ones.
    return gradient / magnitude.masked_fill(magnitude == 0, 1)
