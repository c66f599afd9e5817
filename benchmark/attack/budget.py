"""The ε-ball: projecting onto it, and checking every attack's output."""

import torch
from torch import Tensor

from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.errors import BenchmarkError

ROUNDING_SLACK = 1e-5
"""How far outside the ball fp32 rounding errors can put a pixel: 1/400 of a grey level."""


def project(images: Tensor, clean: Tensor, eps: float) -> Tensor:
    """Return the nearest images in [0, 1] that are within `eps` of `clean`."""
    return images.clamp(clean - eps, clean + eps).clamp(0, 1)


def leaky_project(images: Tensor, clean: Tensor, eps: float, leak: float | str) -> Tensor:
    """`project` for training. A clipped pixel keeps `leak` times a gradient that leads back inside.

    With `leak="through"`, a clipped pixel keeps all of its gradient, wherever that leads.
    """
    projected = project(images.detach(), clean, eps)
    result = projected + (images - images.detach())
    if isinstance(leak, str):
        return result
    excess = images.detach() - projected

    def scale_clipped(gradient: Tensor) -> Tensor:
        return gradient.where(excess == 0, leak * gradient.where(gradient * excess > 0, 0))

    result.register_hook(scale_clipped)
    return result


def craft(
    attack: Attack,
    model: Surrogate,
    pixels: Tensor,
    labels: Tensor,
    targets: Tensor | None,
    eps: int,
) -> Tensor:
    """Attack 8-bit `pixels`, and return 8-bit pixels at most `eps` grey levels from them.

    Without `targets`, the attack is untargeted.
    """
    return accept(attack, attack.craft(model, batch_of(pixels, labels, targets, eps)), pixels, eps)


def batch_of(pixels: Tensor, labels: Tensor, targets: Tensor | None, eps: int) -> Batch:
    """Return a batch of copies, so that an attack can't change the clean images in place."""
    if pixels.dtype != torch.uint8:
        raise BenchmarkError(f"Pass 8-bit pixels, not {pixels.dtype}: round(255 · image).")
    if targets is None:
        return Batch(pixels / 255, labels.clone(), labels.clone(), eps / 255, "untargeted")
    return Batch(pixels / 255, labels.clone(), targets.clone(), eps / 255)


def accept(attack: Attack, images: Tensor, pixels: Tensor, eps: int) -> Tensor:
    """Return an attack's `images` as 8-bit pixels. Raise an error if they left the ε-ball."""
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
