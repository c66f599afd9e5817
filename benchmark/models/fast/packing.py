"""Convolutions whose weights stay in the layout that the CPU's kernels want.

PyTorch rearranges a convolution's weights on every call, because they might have changed. A frozen
network's never do. The operators are those that `torch.compile` uses.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor

from benchmark.models.hardware import has_bf16

mkldnn = torch.ops.mkldnn


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    native = dtype == torch.float32 or has_bf16(device)
    return device.type == "cpu" and native and torch.backends.mkldnn.is_available()


@dataclass
class PackedWeights:
    """A weight's packed copies. Most shapes of input want the same layout, and share one copy."""

    by_shape: dict[torch.Size, Tensor] = field(default_factory=dict)
    by_layout: dict[bytes, Tensor] = field(default_factory=dict)

    def get(self, shape: torch.Size, pack: Callable[[], Tensor]) -> Tensor:
        # A copy that was packed for another shape can make a call many times slower.
        if shape not in self.by_shape:
            packed = pack()
            layout = mkldnn._get_mkldnn_serialized_md(packed).numpy().tobytes()
            self.by_shape[shape] = self.by_layout.setdefault(layout, packed)
        return self.by_shape[shape]


@dataclass
class PackedConvolution:
    """Takes and returns features with their channels last."""

    weight: Callable[[], Tensor]
    """A function, so that only the packed weights take up memory."""
    bias: Tensor | None
    padding: list[int]
    stride: int = 1
    groups: int = 1
    forward_weights: PackedWeights = field(default_factory=PackedWeights, init=False)
    backward_weights: PackedWeights = field(default_factory=PackedWeights, init=False)

    def __call__(self, features: Tensor, relu: bool = False) -> Tensor:
        arguments = features, self._packed(features.shape), self.bias, *self._geometry
        after = "relu" if relu else "none"
        return cast(Tensor, mkldnn._convolution_pointwise(*arguments, after, [], ""))

    def add_to(self, total: Tensor, features: Tensor, relu: bool = False) -> Tensor:
        """Add the convolution to `total` in place, before any ReLU."""
        arguments = total, features, self._packed(features.shape), self.bias, *self._geometry
        after = "relu" if relu else None
        add = mkldnn._convolution_pointwise_.binary
        return cast(Tensor, add(*arguments, "add", 1, after, [], None))

    def input_gradient(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        """Return the gradient of an input of that shape, by a transposed convolution."""
        output_padding = [(side - 1) % self.stride for side in shape[2:]]
        geometry = self.padding, output_padding, *self._geometry[1:]
        reorder = mkldnn._reorder_convolution_transpose_weight
        weight = self.backward_weights.get(
            shape, lambda: reorder(self.weight(), *geometry, gradient.shape)
        )
        arguments = gradient, weight, None, *geometry
        return cast(Tensor, mkldnn._convolution_transpose_pointwise(*arguments, "none", [], ""))

    @property
    def _geometry(self) -> tuple[list[int], list[int], list[int], int]:
        """Padding, stride, dilation and groups."""
        return self.padding, [self.stride] * 2, [1, 1], self.groups

    def _packed(self, shape: torch.Size) -> Tensor:
        def pack() -> Tensor:
            weight = self.weight().contiguous(memory_format=torch.channels_last)
            return cast(Tensor, mkldnn._reorder_convolution_weight(weight, *self._geometry, shape))

        return self.forward_weights.get(shape, pack)
