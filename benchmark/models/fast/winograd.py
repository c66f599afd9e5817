"""3×3 convolutions in a quarter of the multiplications (Lavin and Gray, 2016).

Each 6×6 patch is transformed so that the convolution becomes 36 matrix products over channels.
Their results transform back into a 4×4 tile of the output. PyTorch has no such kernel for CPUs.
"""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmark.models.fast.packing import PackedConvolution

TILE, PATCH = 4, 6
POINTS = 0, 1, -1, 2, -0.5
"""Where the polynomials are evaluated, besides at infinity. These keep rounding errors small."""
MIN_CHANNELS, MIN_TILES, MAX_SIDE = 128, 24, 64
"""Beyond these limits, moving the patches and the larger weights costs more than it saves."""


def _evaluation(terms: int) -> Tensor:
    """Return the matrix that takes a polynomial's coefficients to its six values."""
    finite = torch.vander(torch.tensor(POINTS, dtype=torch.float64), terms, increasing=True)
    return torch.cat([finite, torch.eye(terms)[-1:]])


def _on_both_axes(matrix: Tensor) -> Tensor:
    return torch.kron(matrix.contiguous(), matrix.contiguous()).float()


FROM_PATCH = _on_both_axes(_evaluation(PATCH).inverse().T)
FROM_WEIGHT = _on_both_axes(_evaluation(3))
TO_TILE = _on_both_axes(_evaluation(TILE).T)


class Winograd:
    """A 3×3 convolution with a padding of 1, on features with their channels last."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        if bias is not None:
            # Only the value at the point (1, 1) reaches every pixel of a tile unscaled.
            bias = torch.kron(torch.eye(PATCH**2)[PATCH + 1], bias)
        # One grouped convolution does all 36 products, with packed weights.
        self.products = PackedConvolution(
            partial(_transformed, weight), bias, padding=[0, 0], groups=PATCH**2
        )

    @staticmethod
    def suits_weight(weight: Tensor) -> bool:
        """In bf16, the rounding errors would be too large."""
        is_wide = min(weight.shape[:2]) >= MIN_CHANNELS
        return is_wide and weight.shape[2:] == (3, 3) and weight.dtype == torch.float32

    @staticmethod
    def suits_input(features: Tensor) -> bool:
        tiles = len(features) * math.prod(_tile_counts(features))
        return tiles >= MIN_TILES and max(features.shape[2:]) <= MAX_SIDE

    def __call__(self, features: Tensor) -> Tensor:
        (count, channels, height, width), (down, across) = features.shape, _tile_counts(features)
        padding = 0, 0, 1, TILE * across + 1 - width, 1, TILE * down + 1 - height
        padded = F.pad(features.movedim(1, 3), padding)
        patches = padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).movedim(3, 5)
        values = _apply(FROM_PATCH, patches.reshape(-1, PATCH**2, channels))
        products = self.products(values.view(1, 1, len(values), -1).movedim(3, 1)).movedim(1, 3)
        tiles = _apply(TO_TILE, products.view(len(values), PATCH**2, -1))
        rows = tiles.view(count, down, across, TILE, TILE, -1).transpose(2, 3)
        output = rows.reshape(count, TILE * down, TILE * across, -1)[:, :height, :width]
        return output.movedim(3, 1).clone(memory_format=torch.channels_last)


def _tile_counts(features: Tensor) -> list[int]:
    return [math.ceil(side / TILE) for side in features.shape[2:]]


def _transformed(weight: Tensor) -> Tensor:
    matrices = FROM_WEIGHT @ weight.permute(2, 3, 0, 1).reshape(9, -1)
    return matrices.view(-1, weight.shape[1], 1, 1)


def _apply(matrix: Tensor, batch: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(batch), -1, -1), batch)
