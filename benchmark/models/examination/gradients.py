"""Checks for gradient masking that need only a few images. `analysis.masking` explains each."""

from itertools import chain

import torch
from torch import Tensor

from benchmark.errors import is_out_of_memory
from benchmark.models.classifier import Classifier
from benchmark.models.hardware import Hardware
from benchmark.models.model import Model

IMAGES, DIRECTIONS = 4, 2
STEPS = (1e-4, 1 / 255)
"""Step sizes for finite differences. The larger suits a model that computes in low precision."""
MAX_ERROR = 0.4
"""The largest relative difference between the gradient and the finite differences."""


def failed_checks(model: Model, pixels: Tensor, hardware: Hardware) -> tuple[str, ...]:
    """Return the names of the checks that a user's module or a defense fails."""
    if model.members:  # The others' gradients would hide a member that has none.
        each = (failed_checks(member, pixels, hardware) for member in model.members)
        return tuple(dict.fromkeys(chain.from_iterable(each)))
    failed = ["random_output"] if model.is_random else []
    if model.examination and model.examination.takes_gradients:
        failed.append("inner_optimisation")
    if model.backbone and not model.has_gradients:  # A defense in front of an ONNX file.
        failed.append("no_gradient")
    elif (model.backbone or model.examination) and model.has_gradients:
        with hardware.seeded(0):
            classifier, images = model.load().to(hardware.device), hardware.send(pixels[:IMAGES])
            classifier.skip_rounding()
            failed += _check_gradient(classifier, images / 255, model.is_random)
    return tuple(failed)


def _check_gradient(model: Classifier, images: Tensor, is_random: bool) -> list[str]:
    try:
        logits = model(images.requires_grad_())
        worst, best = logits.argsort(1)[:, [0, -1]].T  # Two classes, even if all logits are equal.
        (gradient,) = torch.autograd.grad(_gap(logits, best, worst).sum(), images)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        # It worked without a gradient, so it probably calls NumPy or Pillow.
        return ["no_gradient"]
    if not gradient.isfinite().all():
        return ["no_gradient"]
    if not gradient.flatten(1).any(1).all():
        return ["zero_gradient"]
    # Then cross-entropy has no gradient, since every other class has a probability of exactly 0.
    if (logits.softmax(1).count_nonzero(1) == 1).any():
        return ["saturated_softmax"]
    if is_random:
        return []
    errors = (_gradient_error(model, images.detach(), gradient, best, worst, h) for h in STEPS)
    return [] if any(error <= MAX_ERROR for error in errors) else ["wrong_gradient"]


@torch.no_grad()
def _gradient_error(
    model: Classifier, images: Tensor, gradient: Tensor, best: Tensor, worst: Tensor, step: float
) -> float:
    """Compare the gradient with finite differences along random directions."""
    predicted, measured = [], []
    for _ in range(DIRECTIONS * IMAGES // len(images)):
        shift = step * torch.randn_like(images).sign()
        shift *= (images > 0) & (images < 1)  # The model may clamp its input.
        predicted.append(2 * (gradient * shift).sum((1, 2, 3)))
        measured.append(_gap(model(images + shift) - model(images - shift), best, worst))
    return float((torch.cat(predicted) - torch.cat(measured)).norm() / torch.cat(measured).norm())


def _gap(logits: Tensor, best: Tensor, worst: Tensor) -> Tensor:
    return (logits.gather(1, best[:, None]) - logits.gather(1, worst[:, None]))[:, 0]
