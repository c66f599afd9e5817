"""Frozen convolutions whose weights stay in the layout that the CPU's kernels want.

PyTorch rearranges a convolution's weights on every call, forwards and backwards, because they
might have changed. A surrogate's never do. The two operators are those that `torch.compile` uses.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.models.hardware import has_bf16


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    native = dtype == torch.float32 or has_bf16(device)
    return device.type == "cpu" and native and torch.backends.mkldnn.is_available()


def pack_convolutions(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Conv2d and _keeps_size(module):
            # Only `forward` changes, so that hooks and code that looks for Conv2d still work.
            module.forward = Kernel(module.weight, module.bias)  # type: ignore[method-assign, assignment]


class Kernel:
    """A convolution that keeps the size. Its gradient is one too, flipped and transposed."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias = weight, bias
        self.padding = [side // 2 for side in weight.shape[2:]]
        self.packs = can_pack(weight.device, weight.dtype)
        self.arranged: dict[tuple[bool, int], Tensor] = {}

    def __call__(self, features: Tensor) -> Tensor:
        output: Tensor = _Convolve.apply(features, self)
        return output

    def convolve(self, features: Tensor, backwards: bool = False, relu: bool = False) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        weight, bias = self._weight(features, backwards), None if backwards else self.bias
        if not self.packs:
            output = F.conv2d(features, weight, bias, padding=self.padding)
            return output.relu_() if relu else output
        geometry, after = (self.padding, [1, 1], [1, 1], 1), "relu" if relu else "none"
        convolve = torch.ops.mkldnn._convolution_pointwise
        return convolve(features, weight, bias, *geometry, after, [], "")  # type: ignore[no-any-return]

    def _weight(self, features: Tensor, backwards: bool) -> Tensor:
        # The best layout depends on the width of the input.
        if (key := (backwards, self.packs * features.shape[-1])) not in self.arranged:
            weight = self.weight.transpose(0, 1).flip(2, 3) if backwards else self.weight
            weight = weight.contiguous(memory_format=torch.channels_last)
            if self.packs:
                reorder = torch.ops.mkldnn._reorder_convolution_weight
                weight = reorder(weight, self.padding, [1, 1], [1, 1], 1, features.shape)
            self.arranged[key] = weight
        return self.arranged[key]


def _keeps_size(conv: nn.Conv2d) -> bool:
    plain = (conv.stride, conv.dilation, conv.groups) == ((1, 1), (1, 1), 1)
    centred = tuple((side - 1) / 2 for side in conv.kernel_size)
    return plain and conv.padding_mode == "zeros" and conv.padding == centred


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, kernel: Kernel) -> Tensor:
        context.kernel = kernel
        return kernel.convolve(features)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.kernel.convolve(gradient, backwards=True), None
