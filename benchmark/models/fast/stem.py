"""A faster gradient for the 7×7, stride-2 convolution that opens ResNets and DenseNets.

The CPU's kernels work on 16 channels at once, and this gradient has only three. Computing each of
the four pixels of a 2×2 block as channels of its own gives them twelve.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def speed_up_stem(network: nn.Module) -> None:
    for conv in network.modules():
        if type(conv) is nn.Conv2d and _is_stem(conv):
            blocks = _block_weights(conv.weight)
            conv.forward = partial(_Stem.apply, conv.weight, conv.bias, blocks)  # type: ignore[method-assign]


def _is_stem(conv: nn.Conv2d) -> bool:
    geometry = conv.weight.shape[1:], conv.stride, conv.padding, conv.dilation, conv.padding_mode
    return conv.groups == 1 and geometry == ((3, 7, 7), (2, 2), (3, 3), (1, 1), "zeros")


def _block_weights(weight: Tensor) -> Tensor:
    """Return, for each colour and each pixel of the block, the 4×4 weights that reach it."""
    taps = F.pad(weight, (1, 0, 1, 0)).unflatten(2, (4, 2)).unflatten(4, (4, 2)).flip(2, 4)
    blocks: Tensor = taps.permute(1, 3, 5, 0, 2, 4).flatten(0, 2)
    return blocks.contiguous(memory_format=torch.channels_last)


class _Stem(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, weight: Tensor, bias: Tensor | None, blocks: Tensor, images: Tensor
    ) -> Tensor:
        context.blocks, context.size = blocks, images.shape[-2:]
        return F.conv2d(images, weight, bias, stride=2, padding=3)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, None, Tensor]:
        height, width = context.size
        pixels = F.pixel_shuffle(F.conv2d(gradient, context.blocks, padding=2), 2)
        return None, None, None, pixels[..., 2 : 2 + height, 2 : 2 + width]
