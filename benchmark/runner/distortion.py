"""How far crafted images are from the clean ones."""

import torch
from torch import Tensor

from benchmark.attack.filters import blur

WINDOW, SIGMA = 11, 1.5
STABILISERS = 0.01**2, 0.03**2


def distortion(crafted: Tensor, clean: Tensor) -> dict[str, Tensor]:
    """For each pair of 8-bit images: L∞ and RMS in grey levels, and SSIM."""
    change = (crafted.float() - clean).flatten(1)
    return {
        "linf": change.abs().amax(1).to(torch.uint8),
        "rms": change.square().mean(1).sqrt(),
        "ssim": _ssim(crafted / 255, clean / 255),
    }


def _ssim(x: Tensor, y: Tensor) -> Tensor:
    """Wang et al.'s, averaged over the colours. It runs on the device that the images are on."""

    def local_mean(values: Tensor) -> Tensor:
        edge = WINDOW // 2
        return blur(values, WINDOW, SIGMA)[..., edge:-edge, edge:-edge]

    mean_x, mean_y = local_mean(x), local_mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance, variances = local_mean(x * y) - product, local_mean(x**2 + y**2) - squares
    luminance = (2 * product + STABILISERS[0]) / (squares + STABILISERS[0])
    structure = (2 * covariance + STABILISERS[1]) / (variances + STABILISERS[1])
    return (luminance * structure).mean((1, 2, 3))
