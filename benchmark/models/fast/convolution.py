"""A frozen convolution and its input's gradient, each computed in the fastest way for its shape."""

from functools import cached_property, partial
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.models.fast.packing import PackedConvolution, can_pack
from benchmark.models.fast.winograd import Winograd


def freeze_convolutions(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Conv2d and _keeps_size(module):
            # Only `forward` changes, so that hooks and code that looks for Conv2d still work.
            kernel = Kernel(module.weight, module.bias)
            module.forward = partial(_Convolve.apply, kernel)  # type: ignore[method-assign]


class Kernel:
    """A convolution that keeps the size of its input, or divides it by `stride`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, stride: int = 1) -> None:
        self.weight, self.bias, self.stride = weight, bias, stride
        self.padding = [side // 2 for side in weight.shape[2:]]
        self.packed = self.winograd = None
        if not can_pack(weight.device, weight.dtype):
            self.weight = weight.contiguous(memory_format=torch.channels_last)
            return
        self.packed = PackedConvolution(weight.detach, bias, self.padding, stride)
        if stride == 1 and Winograd.suits_weight(weight):
            self.winograd = Winograd(weight, bias)

    def __call__(self, features: Tensor, relu: bool = False) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        if self.winograd and Winograd.suits_input(features):
            output = self.winograd(features)
        elif self.packed:
            return self.packed(features, relu)
        else:
            output = F.conv2d(features, self.weight, self.bias, self.stride, self.padding)
        return output.relu_() if relu else output

    def add_to(self, total: Tensor, features: Tensor, relu: bool = False) -> Tensor:
        """Add the convolution to `total` in place, before any ReLU."""
        total = total.contiguous(memory_format=torch.channels_last)
        if self.packed and not self.winograd:
            return self.packed.add_to(total, features, relu)
        total += self(features)
        return total.relu_() if relu else total

    @cached_property
    def transposed(self) -> "Kernel":
        """With a stride of 1, the convolution that takes the output's gradient to the input's."""
        weight = self.weight.transpose(0, 1)
        # A 1×1 kernel needs no flip, which would copy it.
        return Kernel(weight.flip(2, 3) if any(self.padding) else weight)

    def input_gradient(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        """With a larger stride, the weights must be packed."""
        if self.stride == 1:
            return self.transposed(gradient)
        return cast(PackedConvolution, self.packed).input_gradient(gradient, shape)


def relu_backward_(gradient: Tensor, output: Tensor) -> Tensor:
    """Zero the gradient in place wherever a ReLU's `output` is zero."""
    torch.ops.aten.threshold_backward(gradient, output, 0, grad_input=gradient)
    return gradient


def _keeps_size(conv: nn.Conv2d) -> bool:
    plain = (conv.stride, conv.dilation, conv.groups) == ((1, 1), (1, 1), 1)
    centred = tuple((side - 1) / 2 for side in conv.kernel_size)
    return plain and conv.padding_mode == "zeros" and conv.padding == centred


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kernel: Kernel, features: Tensor) -> Tensor:
        context.kernel = kernel
        return kernel(features)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.kernel.transposed(gradient)
