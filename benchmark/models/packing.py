"""Frozen convolutions whose weights stay in the layout that the CPU's kernels want.

PyTorch rearranges a convolution's weights on every call, forwards and backwards, because they
might have changed. A surrogate's never do. The two operators are those that `torch.compile` uses.
"""

from typing import Any

import torch
from torch import Tensor, nn


def pack_convolutions(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Conv2d and _keeps_size(module):
            # Only `forward` changes, so that hooks and code that looks for Conv2d still work.
            module.forward = _Packed(module)  # type: ignore[method-assign, assignment]


def _keeps_size(conv: nn.Conv2d) -> bool:
    """Then its gradient is the same convolution, with the kernel flipped and transposed."""
    plain = (conv.stride, conv.dilation, conv.groups) == ((1, 1), (1, 1), 1)
    centred = tuple((side - 1) / 2 for side in conv.kernel_size)
    return plain and conv.padding_mode == "zeros" and conv.padding == centred


class _Packed:
    def __init__(self, conv: nn.Conv2d) -> None:
        self.conv = conv
        self.geometry = list(conv.padding), [1, 1], [1, 1], 1
        self.weights: dict[tuple[bool, int], Tensor] = {}

    def __call__(self, features: Tensor) -> Tensor:
        output: Tensor = _Convolve.apply(features, self)
        return output

    def convolve(self, features: Tensor, backwards: bool) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        # The best layout depends on the size of the input.
        if (key := (backwards, features.shape[-1])) not in self.weights:
            weight = self.conv.weight.transpose(0, 1).flip(2, 3) if backwards else self.conv.weight
            self.weights[key] = torch.ops.mkldnn._reorder_convolution_weight(
                weight.contiguous(memory_format=torch.channels_last), *self.geometry, features.shape
            )
        bias = None if backwards else self.conv.bias
        output: Tensor = torch.ops.mkldnn._convolution_pointwise(
            features, self.weights[key], bias, *self.geometry, "none", [], ""
        )
        return output


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, packed: _Packed) -> Tensor:
        context.packed = packed
        return packed.convolve(features, backwards=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.packed.convolve(gradient, backwards=True), None
