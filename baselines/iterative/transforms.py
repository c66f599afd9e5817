"""Parts of random transforms that several attacks use."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def uniform(low: float = 0, high: float = 1) -> float:
    """Draw a number on the CPU, so that reading it doesn't wait for the GPU."""
    return low + (high - low) * float(torch.rand(()))


def noise_like(images: Tensor, radius: float) -> Tensor:
    """Draw uniform noise within ±`radius`. The images share it, so the batch size has no effect."""
    return images.new_empty(images.shape[1:]).uniform_(-radius, radius)


def change_cells(
    images: Tensor, heights: list[int], widths: list[int], change: Callable[[Tensor], Tensor]
) -> Tensor:
    """Cut images into a grid, and apply `change` to each cell, row by row."""
    rows = (row.split(widths, 3) for row in images.split(heights, 2))
    return torch.cat([torch.cat([change(cell) for cell in cells], 3) for cells in rows], 2)


def pixel_centres(length: int, device: torch.device) -> Tensor:
    """Return where each pixel's centre lies on an axis from −1 to 1."""
    return torch.linspace(1 / length - 1, 1 - 1 / length, length, device=device)


def resample(images: Tensor, positions: Tensor) -> Tensor:
    """Read images at H×W×2 `positions` (x, y) in [−1, 1]: bilinear, and black outside."""
    return F.grid_sample(images, positions.expand(len(images), -1, -1, -1), align_corners=False)
