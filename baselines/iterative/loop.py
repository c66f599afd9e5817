"""The loop that the iterative attacks share: signed steps along the momentum of gradients."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from baselines.iterative.diversity import enlarge_and_pad
from benchmark.attack.fields import Fraction, Odd, Positive
from benchmark.attack.filters import blur
from benchmark.attack.interface import Batch, Goal, SteppedAttack, Surrogate
from benchmark.attack.losses import cross_entropy

View = Callable[[Tensor], Tensor]
"""A differentiable function from images to images."""


@dataclass
class State:
    """An attack's progress on one batch."""

    batch: Batch
    images: Tensor
    """The adversarial images so far."""
    velocity: Tensor
    """The gradients so far, summed with momentum."""
    step_size: float
    gradient_at: Callable[..., Tensor]
    """Returns the loss's gradient at any images. Each call draws a new random transform. With
    `copies=n`, it draws n, sends them through the surrogate as one batch, and returns the sum."""
    model: Surrogate
    """For an attack that needs more of the surrogate than `gradient_at` gives."""
    memory: dict[str, Tensor] = field(default_factory=dict)
    """For anything else that an attack keeps from one step to the next."""

    def gradient_through(self, view: View) -> Tensor:
        """Return the gradient, with respect to `images`, of the loss at `view(images)`."""
        images = self.images.detach().requires_grad_()
        seen = view(images)
        return torch.autograd.grad(seen, images, self.gradient_at(seen))[0]


class IterativeAttack(SteppedAttack):
    """MI-FGSM's loop. Subclasses override `loss`, `transform`, `gradient`, `smooth` or `update`."""

    goals: ClassVar[tuple[Goal, ...]] = ("targeted", "untargeted")

    step: Positive = 0.1
    """The size of a step, as a share of ε."""
    momentum: float = Field(1, ge=0)
    normalise: bool = True
    """Whether each gradient is scaled to a mean magnitude of 1 before it joins the momentum."""
    diversity: Fraction = 0
    """The probability that the images are enlarged and padded before the surrogate sees them."""
    fill: Fraction = 0.5
    """The grey level of that padding: mid-grey in TensorFlow code, black in PyTorch code."""
    swapped_margins: bool = False
    """Whether to copy a bug in the padding of Zhao et al.'s code, to reproduce their figures."""
    kernel: Odd = 1
    """The side of the Gaussian that smooths each gradient."""

    def step_share(self) -> float:
        return self.step

    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        def gradient_at(images: Tensor, copies: int = 1) -> Tensor:
            images = images.detach().requires_grad_()
            views = [self.transform(images) for _ in range(copies)]
            logits = model(torch.cat(views) if copies > 1 else views[0])
            losses = [self.loss(part, batch).sum() for part in logits.chunk(copies)]
            return torch.autograd.grad(losses, images)[0].contiguous()

        clean, step_size = batch.images, self.step * batch.eps
        state = State(batch, clean, torch.zeros_like(clean), step_size, gradient_at, model)
        lowest, highest = (clean - batch.eps).clamp(min=0), (clean + batch.eps).clamp(max=1)
        for step in range(1, steps[-1] + 1):
            gradient = self.smooth(self.gradient(state))
            state.images = self.update(state, gradient).clamp(lowest, highest)
            if step in steps:
                # The sign of NaN is 0, so a NaN gradient would otherwise look like a failed attack.
                yield state.images.where(state.velocity.isfinite(), torch.nan)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """Return the value to minimise for each image."""
        return batch.goal_loss(cross_entropy, logits)

    def transform(self, images: Tensor) -> Tensor:
        """Return the images that the surrogate sees. The gradient passes through this."""
        if torch.rand(()) < self.diversity:
            return enlarge_and_pad(images, self.fill, swapped=self.swapped_margins)
        return images

    def gradient(self, state: State) -> Tensor:
        """Return this step's gradient. If it takes several, override `passes_per_step` too."""
        return state.gradient_at(state.images)

    def smooth(self, gradient: Tensor) -> Tensor:
        # The kernel spans three standard deviations each way.
        return blur(gradient, self.kernel, (self.kernel - 1) / 6) if self.kernel > 1 else gradient

    def update(self, state: State, gradient: Tensor) -> Tensor:
        """Return the next images. The loop then projects them onto the ε-ball."""
        if self.normalise:
            magnitude = gradient.abs().mean(dim=(1, 2, 3), keepdim=True)
            # A gradient can be exactly 0. Adding a constant to the divisor would shrink tiny ones.
            gradient = gradient / magnitude.masked_fill(magnitude == 0, 1)
        state.velocity.mul_(self.momentum).add_(gradient)
        return state.images.sub(state.velocity.sign(), alpha=state.step_size)
