"""Faster equivalents of three PyTorch layers that the generator uses."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ReflectionPad(nn.Module):
    """`nn.ReflectionPad2d` that keeps the channels-last layout, and allocates less."""

    def __init__(self, margin: int) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, features: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # The compiler fuses the plain padding by itself.
            return F.pad(features, [self.margin] * 4, "reflect")
        padded: Tensor = _ReflectionPad.apply(features, self.margin)
        return padded


class Dropout(nn.Dropout):
    """On a CPU, random numbers are slow, so each 64-bit number here masks eight features."""

    def forward(self, features: Tensor) -> Tensor:
        dropped = 256 * self.p
        if not (self.training and features.is_cpu and 0 < dropped == int(dropped)):
            return super().forward(features)
        words = torch.empty(features.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: features.numel()].view(features.movedim(1, -1).shape)
        return features * draws.ge_(int(dropped)).to(features.dtype).div_(1 - self.p).movedim(-1, 1)


class OutputConv(nn.Conv2d):
    """A convolution to three channels. The sides of its output must be even.

    Hardware computes 16 channels as fast as 3, so each 2×2 block of pixels becomes 12 channels.
    """

    def forward(self, features: Tensor) -> Tensor:
        shifts = [F.pad(self.weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
        weight = torch.stack(shifts, 1).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        bias = None if self.bias is None else self.bias[:, None].expand(-1, 4).flatten()
        return F.pixel_shuffle(F.conv2d(features, weight, bias, 2, self.padding), 2)


class _ReflectionPad(torch.autograd.Function):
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
        # The next convolution made this gradient and nothing else uses it, so it can be changed.
        m = context.margin
        for edge, source, axis in reversed(_edges(gradient, m)):
            source.add_(edge.flip(axis))
        return gradient[..., m:-m, m:-m], None


def _edges(padded: Tensor, margin: int) -> list[tuple[Tensor, Tensor, int]]:
    """Return each margin, the strip that it reflects, and their axis. Corners go with the sides."""
    return [
        (area.narrow(axis, edge, margin), area.narrow(axis, source, margin), axis)
        for area, axis in ((padded[..., margin:-margin], 2), (padded, 3))
        for edge, source in ((0, margin + 1), (-margin, -2 * margin - 1))
    ]
