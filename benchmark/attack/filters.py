"""Gaussian blur, for smoothing gradients and generators' output, and for splitting frequencies."""

from functools import lru_cache

import torch
from torch import Tensor

from benchmark.gaussian import Padding, blur_matrix


def blur(images: Tensor, size: int, sigma: float, padding: Padding = "zeros") -> Tensor:
    """Convolve each channel with a `size`×`size` Gaussian, keeping the shape."""
    rows, columns = (_matrix(n, size, sigma, padding, images.device) for n in images.shape[-2:])
    # Two matrix products are faster than a depthwise convolution on three channels.
    return rows.T @ images @ columns


@lru_cache
def _matrix(length: int, size: int, sigma: float, padding: Padding, device: torch.device) -> Tensor:
    return torch.from_numpy(blur_matrix(length, size, sigma, padding)).to(device)
