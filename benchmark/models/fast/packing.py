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
    """A convolution with stride 1. Its gradient is a convolution too, flipped and transposed."""

    stride = 1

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
        convolve, after = torch.ops.mkldnn._convolution_pointwise, "relu" if relu else "none"
        return convolve(features, weight, bias, *self._geometry, after, [], "")  # type: ignore[no-any-return]

    def add_to(
        self, total: Tensor, features: Tensor, backwards: bool = False, relu: bool = False
    ) -> Tensor:
        """Adds the convolution to `total` in place, before any ReLU. The weights must be packed."""
        total = total.contiguous(memory_format=torch.channels_last)
        weight, bias = self._weight(features, backwards), None if backwards else self.bias
        add, after = torch.ops.mkldnn._convolution_pointwise_.binary, "relu" if relu else None
        return add(total, features, weight, bias, *self._geometry, "add", 1, after, [], None)  # type: ignore[no-any-return]

    def input_gradient(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        return self.convolve(gradient, backwards=True)

    @property
    def _geometry(self) -> tuple[list[int], list[int], list[int], int]:
        """Padding, stride, dilation and groups."""
        return self.padding, [self.stride] * 2, [1, 1], 1

    def _weight(self, features: Tensor, backwards: bool) -> Tensor:
        # The best layout depends on the width of the input.
        if (key := (backwards, self.packs * features.shape[-1])) not in self.arranged:
            weight = self.weight.transpose(0, 1).flip(2, 3) if backwards else self.weight
            weight = weight.contiguous(memory_format=torch.channels_last)
            if self.packs:
                reorder = torch.ops.mkldnn._reorder_convolution_weight
                weight = reorder(weight, *self._geometry, features.shape)
            self.arranged[key] = weight
        return self.arranged[key]


class StridedKernel(Kernel):
    """A convolution that halves the size. Its weights must be packed."""

    stride = 2

    def input_gradient(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        padding, *others = self._geometry
        geometry = padding, [1 - side % 2 for side in shape[2:]], *others
        if (key := (True, shape[-1])) not in self.arranged:
            reorder = torch.ops.mkldnn._reorder_convolution_transpose_weight
            self.arranged[key] = reorder(self.weight, *geometry, gradient.shape)
        convolve = torch.ops.mkldnn._convolution_transpose_pointwise
        return convolve(gradient, self.arranged[key], None, *geometry, "none", [], "")  # type: ignore[no-any-return]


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
