"""The ε-ball and 8-bit rounding. Every image that an attack makes has come through `accept`."""

import torch
from torch import Tensor

from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.errors import BenchmarkError

ROUNDING_SLACK = 1e-5
"""How far outside the ball fp32 arithmetic may honestly land: 1/400 of a grey level."""


def project(images: Tensor, clean: Tensor, eps: float) -> Tensor:
    """The nearest valid images within `eps` of `clean`."""
    return images.clamp(clean - eps, clean + eps).clamp(0, 1)


def craft(
    attack: Attack, model: Surrogate, pixels: Tensor, labels: Tensor, targets: Tensor, eps: int
) -> Tensor:
    """Attack 8-bit `pixels`, and return 8-bit pixels at most `eps` grey levels from them."""
    return accept(attack, attack.craft(model, batch_of(pixels, labels, targets, eps)), pixels, eps)


def batch_of(pixels: Tensor, labels: Tensor, targets: Tensor, eps: int) -> Batch:
    """The attack gets its own copy, so that it can't move the centre of the ball."""
    if pixels.dtype != torch.uint8:
        raise BenchmarkError(f"Pass 8-bit pixels, not {pixels.dtype}: round(255 · image).")
    return Batch(pixels / 255, labels.clone(), targets.clone(), eps / 255)


def accept(attack: Attack, images: Tensor, pixels: Tensor, eps: int) -> Tensor:
    """An attack's `images` as 8-bit pixels, if they keep its budget. Nothing is repaired."""
    name = attack.title or type(attack).__name__
    if not isinstance(images, Tensor) or images.shape != pixels.shape:
        raise BenchmarkError(f"{name} must return a tensor of shape {tuple(pixels.shape)}.")
    images = images.detach().to(pixels.device, torch.float32)
    if not images.isfinite().all():
        raise BenchmarkError(f"{name} returned NaN or infinity. Check it for a division by zero.")
    nearest = project(images, pixels / 255, eps / 255 if attack.bounded else 1)
    if (excess := (images - nearest).abs().max().item()) > ROUNDING_SLACK:
        raise BenchmarkError(
            f"{name} left the budget of ε = {eps}, or the range [0, 1], by {excess * 255:.3g} grey "
            "levels. End it with benchmark.attack.budget.project."
        )
    return (images * 255).round().to(torch.uint8).contiguous()
