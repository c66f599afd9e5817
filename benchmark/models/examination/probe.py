"""Running a user's module or ONNX graph on a few made-up images, to see how it behaves."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, is_out_of_memory
from benchmark.models.examination.outputs import AsLogits, as_probabilities, recovered_logits
from benchmark.models.examination.recorder import Recorder
from benchmark.models.hardware import CPU
from benchmark.models.head import classes_of
from benchmark.models.weights import tensor_digest

OTHER_SEEDS = (1, 2)


@dataclass(frozen=True)
class Examination:
    network: nn.Module
    """The model, wrapped if need be so that it returns logits."""
    classes: int
    notes: list[str]
    """Notes for the heading of its column."""
    is_random: bool
    is_constant: bool
    takes_gradients: bool
    """Whether its forward pass takes a gradient, as a defense that optimises its input does."""
    parameters: list[Tensor]
    digest: str
    """A hash of its outputs and gradient. It detects changes that no source file shows."""


def examine(name: str, network: nn.Module, size: int) -> Examination:
    """`network` is on the CPU, in eval mode. Raises `BenchmarkError` if it can't be scored."""
    images = probe_images(size)
    with Recorder() as recorder:
        outputs = _run(network, images)
    _check_outputs(name, outputs, len(images))
    classes, notes = classes_of(outputs.shape[1])
    activated = recovered_logits(outputs, recorder.last_activated)
    if activated is not None or as_probabilities(outputs.float()) is not None:
        network = AsLogits(network, has_activation=activated is not None).eval()
        outputs = _run(network, images)
    if not outputs.isfinite().all():
        raise BenchmarkError(f"{name} returned NaN or infinity. Fix the model.")

    if _differ(_run(network, images), outputs):
        raise BenchmarkError(
            f"{name} gives other outputs each time, even under the same seed. Remove its state, or "
            "draw from the global generator of torch, NumPy or random, which --seed sets."
        )
    is_random = any(_differ(_run(network, images, seed), outputs) for seed in OTHER_SEEDS)
    if not is_random and _differ(_run(network, images[:1]), outputs[:1], tolerance=0.2):
        raise BenchmarkError(
            f"{name}'s output for an image depends on the other images in its batch. Use running "
            "statistics in batch norm, and normalise and take softmax within each image."
        )
    gradient = _gradient(network, images[:1])
    _run(network, images[:1])  # An activation that it keeps can't be copied with its gradient.
    return Examination(
        network,
        classes,
        [*notes, "random"] if is_random else notes,
        is_random,
        is_constant=not _differ(outputs, outputs[:1]),
        takes_gradients=recorder.takes_gradients,
        parameters=list(recorder.parameters.values()),
        digest=tensor_digest([outputs, *gradient]),
    )


def probe_images(size: int) -> Tensor:
    """Return four images, from one plain colour to fine noise."""
    generator = torch.Generator().manual_seed(0)
    grids = (torch.rand(1, 3, side, side, generator=generator) for side in (4, 1, 16, size))
    return torch.cat([F.interpolate(grid, size, mode="bilinear") for grid in grids])


def takes_other_sizes(network: nn.Module, size: int) -> bool:
    try:
        for side in (size * 6 // 7, size * 11 // 10):  # A training crop's size, and DIM's.
            _run(network, probe_images(side)[:1])
    except Exception as error:  # Models that take only one size raise many kinds of error.
        if is_out_of_memory(error):
            raise
        return False
    return True


def _check_outputs(name: str, outputs: object, count: int) -> None:
    if isinstance(outputs, Tensor) and outputs.numel() == count:
        raise BenchmarkError(
            f"{name} gives one output for an image, and must give a logit for each class. For a "
            "binary logit z, return torch.cat([torch.zeros_like(z), z], dim=1)."
        )
    if not (isinstance(outputs, Tensor) and outputs.ndim == 2 and len(outputs) == count):
        raise BenchmarkError(f"{name} must return a torch.nn.Module that gives N×classes logits.")


@torch.no_grad()
def _run(network: nn.Module, images: Tensor, seed: int = 0) -> Tensor:
    with CPU.seeded(seed):
        outputs: Tensor = network(images.clone())  # The network may change its input in place.
    return outputs


def _differ(first: Tensor, second: Tensor, tolerance: float = 1e-5) -> bool:
    return bool((first - second).float().norm() > tolerance * second.float().norm())


def _gradient(network: nn.Module, image: Tensor) -> tuple[Tensor, ...]:
    """Return the gradient at the input, or an empty tensor if there is none."""
    image = image.clone().requires_grad_()
    try:
        with CPU.seeded(0):
            return torch.autograd.grad(network(image.clone()).max(), image)
    except (RuntimeError, TypeError):
        return ()
