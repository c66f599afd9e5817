"""Gaussian blur as a matrix. It uses NumPy alone, so that attacks and reports can share it."""

from typing import Literal

import numpy as np

Padding = Literal["zeros", "reflect"]


def blur_matrix(length: int, size: int, sigma: float, padding: Padding) -> np.ndarray:
    """The matrix that blurs along one axis. Row i is the blur of a single pixel at i."""
    weights = np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * sigma**2))
    mode: Literal["constant", "reflect"] = "constant" if padding == "zeros" else "reflect"
    impulses = np.pad(np.eye(length), ((0, 0), (size // 2, size // 2)), mode)
    windows = np.lib.stride_tricks.sliding_window_view(impulses, size, axis=1)
    return np.asarray(windows @ (weights / weights.sum()), np.float32)
