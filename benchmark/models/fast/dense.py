"""DenseNet's blocks, with no concatenation and no batch norm.

Every layer writes into one buffer. A layer begins with relu(a·x + b), which is a·(x′ − t) for
t = −b/a and x′ = x clamped on one side of t. The a and the t then fold into its convolution.
"""

from typing import Any

import torch
from timm.models.densenet import DenseBlock
from torch import Tensor, nn

from benchmark.models.fast.packing import Kernel

FAINTEST_SCALE = 1e-12
"""The smallest |a|. Some channels have a = 0 after training, and t must stay finite."""


def fuse_dense_blocks(network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """The blocks' second batch norms must have been folded already."""
    for parent in list(network.modules()):
        for name, block in parent.named_children():
            if isinstance(block, DenseBlock):
                layers = [_Layer(layer, device, dtype) for layer in block.values()]
                setattr(parent, name, _Block(layers))


class _Layer:
    def __init__(self, layer: Any, device: torch.device, dtype: torch.dtype) -> None:
        norm, squeeze, grow = layer.norm1, layer.conv1, layer.conv2
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        scale = scale.where(scale.abs() > FAINTEST_SCALE, FAINTEST_SCALE)
        # Round before computing the bias, so that a clamped channel adds exactly nothing.
        threshold = (norm.running_mean - norm.bias / scale).to(dtype)
        weight = (squeeze.weight * scale[:, None, None]).to(dtype)
        bias = squeeze.bias - weight.flatten(1).float() @ threshold.float()
        self.floor = threshold.where(scale > 0, -torch.inf)[:, None, None].to(device)
        self.ceiling = threshold.where(scale < 0, torch.inf)[:, None, None].to(device)
        self.squeeze = Kernel(weight.to(device), bias.to(device, dtype))
        self.grow = Kernel(grow.weight.to(device, dtype))
        self.reads = slice(0, squeeze.in_channels)
        self.writes = slice(squeeze.in_channels, squeeze.in_channels + grow.out_channels)


class _Block(nn.Module):
    def __init__(self, layers: list[_Layer]) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = _Grow.apply(features, self.layers)
        return output


class _Grow(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, layers: list[_Layer]) -> Tensor:
        count, channels, height, width = features.shape
        buffer = features.new_empty(count, height, width, layers[-1].writes.stop).movedim(3, 1)
        buffer[:, :channels] = features
        saved: list[Tensor] = []
        for layer in layers:
            clamped = buffer[:, layer.reads].clamp(layer.floor, layer.ceiling)
            hidden = layer.squeeze.convolve(clamped, relu=True)
            buffer[:, layer.writes] = layer.grow.convolve(hidden)
            if features.requires_grad:
                # Turn it into the ReLU's mask in place, while it is still in the CPU's cache.
                saved += clamped.eq_(buffer[:, layer.reads]), hidden
        context.layers = layers
        context.save_for_backward(*saved)
        return buffer

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        total, saved = gradient.clone(memory_format=torch.channels_last), [*context.saved_tensors]
        for layer in reversed(context.layers):
            hidden, passed = saved.pop(), saved.pop()
            grown = layer.grow.convolve(total[:, layer.writes], backwards=True)
            grown = torch.ops.aten.threshold_backward(grown, hidden, 0)
            total[:, layer.reads].addcmul_(layer.squeeze.convolve(grown, backwards=True), passed)
        return total[:, context.layers[0].reads], None
