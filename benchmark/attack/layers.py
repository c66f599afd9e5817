"""Layers of the generator that compute what PyTorch's own do, in less time."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Mirror(nn.Module):
    """`ReflectionPad2d`, which stays channels-last and never clears a tensor to fill it again."""

    def __init__(self, margin: int) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, features: Tensor) -> Tensor:
        padded: Tensor = _Mirror.apply(features, self.margin)
        return padded


class Dropout(nn.Dropout):
    """A CPU draws one number at a time, so each draw here decides eight features."""

    def forward(self, features: Tensor) -> Tensor:
        dropped = 256 * self.p
        if not (self.training and features.is_cpu and 0 < dropped == int(dropped)):
            return super().forward(features)
        words = torch.empty(features.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: features.numel()].view(features.movedim(1, -1).shape)
        return features * draws.ge_(int(dropped)).to(features.dtype).div_(1 - self.p).movedim(-1, 1)


class Narrowing(nn.Conv2d):
    """A convolution to three channels. Kernels work on sixteen at once, so it computes the four
    pixels of each 2×2 block as twelve. The sides of its output must be even."""

    def forward(self, features: Tensor) -> Tensor:
        shifts = [F.pad(self.weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
        weight = torch.stack(shifts, 1).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        bias = None if self.bias is None else self.bias[:, None].expand(-1, 4).flatten()
        return F.pixel_shuffle(F.conv2d(features, weight, bias, 2, self.padding), 2)


class _Mirror(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, margin: int) -> Tensor:
        context.margin, m = margin, margin
        count, channels, height, width = features.shape
        padded = features.new_empty(count, height + 2 * m, width + 2 * m, channels).movedim(3, 1)
        padded[..., m:-m, m:-m] = features
        for edge, source, axis in _edges(padded, m):
            edge.copy_(source.flip(axis))
        return padded

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Only the convolution that follows has held this gradient, so it may be changed in place.
        m = context.margin
        for edge, source, axis in reversed(_edges(gradient, m)):
            source.add_(edge.flip(axis))
        return gradient[..., m:-m, m:-m], None


def _edges(padded: Tensor, margin: int) -> list[tuple[Tensor, Tensor, int]]:
    """Each margin, the strip that it mirrors, and the axis. The sides come last, with corners."""
    return [
        (area.narrow(axis, edge, margin), area.narrow(axis, source, margin), axis)
        for area, axis in ((padded[..., margin:-margin], 2), (padded, 3))
        for edge, source in ((0, margin + 1), (-margin, -2 * margin - 1))
    ]
