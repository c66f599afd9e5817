"""Gaussian blur, which smooths gradients, smooths generators' output and splits frequencies."""

from functools import lru_cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Padding = Literal["zeros", "reflect"]


def gaussian(size: int, sigma: float) -> Tensor:
    """The weights of one axis, summing to 1."""
    offsets = torch.arange(size) - (size - 1) / 2
    return (-(offsets**2) / (2 * sigma**2)).softmax(0)


def blur(images: Tensor, size: int, sigma: float, padding: Padding = "zeros") -> Tensor:
    """Convolve each channel with a `size`×`size` Gaussian, keeping the shape."""
    rows, columns = (_band(n, size, sigma, padding, images.device) for n in images.shape[-2:])
    # Two matrix products beat a depthwise convolution on three channels, most of all backwards.
    return rows.T @ images @ columns


@lru_cache
def _band(length: int, size: int, sigma: float, padding: Padding, device: torch.device) -> Tensor:
    """The matrix that blurs along an axis: row i is the blur of a single pixel at i."""
    mode: Literal["constant", "reflect"] = "constant" if padding == "zeros" else "reflect"
    # Unlike torch, NumPy can mirror an image that is narrower than the margin.
    impulses = np.pad(np.eye(length, dtype=np.float32), ((0, 0), (size // 2,) * 2), mode)
    blurred = F.conv1d(torch.from_numpy(impulses)[:, None], gaussian(size, sigma)[None, None])
    return blurred[:, 0].to(device)
