"""DenseNet's blocks, with no concatenation and no batch norm.

Each layer writes its channels into one buffer that the whole block shares, so nothing is copied.

A layer begins with batch norm and ReLU: relu(a·x + b), with an a and a b for each channel. That is
0 on one side of the threshold t = −b/a, and a·(x − t) on the other. So it is enough to clamp x at
t. The factor a goes into the next convolution's weights, and −a·t into its bias.
"""

from typing import Any

import torch
from timm.models.densenet import DenseBlock, DenseTransition
from torch import Tensor, nn

from benchmark.models.fast.convolution import Kernel, relu_backward_

MIN_SCALE = 1e-12
"""The smallest |a|. Some channels have a = 0 after training, and t must stay finite."""


def fuse_dense_blocks(network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """The blocks' second batch norms must have been folded already."""
    for parent in list(network.modules()):
        for name, block in parent.named_children():
            if isinstance(block, DenseBlock):
                layers = [_Layer(layer, device, dtype) for layer in block.values()]
                setattr(parent, name, _Block(layers))
            elif isinstance(block, DenseTransition):
                block.norm = _NormAndReLU(block.norm)


def _scale(norm: Any) -> Tensor:
    scale: Tensor = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale.where(scale.abs() > MIN_SCALE, MIN_SCALE)


class _NormAndReLU(nn.Module):
    """Batch norm's own backward pass also sums its weights' gradients, which nothing needs."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        scale = _scale(norm)
        self.scale = nn.Buffer(scale[:, None, None])
        self.shift = nn.Buffer((norm.bias - norm.running_mean * scale)[:, None, None])

    def forward(self, features: Tensor) -> Tensor:
        return torch.addcmul(self.shift, features, self.scale).relu_()


class _Layer:
    def __init__(self, layer: Any, device: torch.device, dtype: torch.dtype) -> None:
        norm, conv1x1, conv3x3 = layer.norm1, layer.conv1, layer.conv2
        scale = _scale(norm)
        # Round before computing the bias, so that a clamped channel adds exactly nothing.
        threshold = (norm.running_mean - norm.bias / scale).to(dtype)
        weight = (conv1x1.weight * scale[:, None, None]).to(dtype)
        bias = conv1x1.bias - weight.flatten(1).float() @ threshold.float()
        self.threshold = threshold[:, None, None].to(device)
        self.lowest = threshold.where(scale > 0, -torch.inf)[:, None, None].to(device)
        self.highest = threshold.where(scale < 0, torch.inf)[:, None, None].to(device)
        self.conv1x1 = Kernel(weight.to(device), bias.to(device, dtype))
        self.conv3x3 = Kernel(conv3x3.weight.to(device, dtype))
        # The channels of the block's buffer that it reads, and those that it writes.
        self.inputs = slice(0, conv1x1.in_channels)
        self.outputs = slice(conv1x1.in_channels, conv1x1.in_channels + conv3x3.out_channels)


class _Block(nn.Module):
    def __init__(self, layers: list[_Layer]) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = _BlockFunction.apply(features, self.layers)
        return output


class _BlockFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, layers: list[_Layer]) -> Tensor:
        count, channels, height, width = features.shape
        buffer = features.new_empty(count, height, width, layers[-1].outputs.stop).movedim(3, 1)
        buffer[:, :channels] = features
        saved: list[Tensor] = []
        for layer in layers:
            clamped = buffer[:, layer.inputs].clamp(layer.lowest, layer.highest)
            hidden = layer.conv1x1(clamped, relu=True)
            buffer[:, layer.outputs] = layer.conv3x3(hidden)
            if features.requires_grad:
                # In place, while `clamped` is still in the CPU's cache.
                relu_mask = clamped.ne_(layer.threshold)
                saved += relu_mask, hidden
        context.layers = layers
        context.save_for_backward(*saved)
        return buffer

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        total, saved = gradient.clone(memory_format=torch.channels_last), [*context.saved_tensors]
        for layer in reversed(context.layers):
            hidden, relu_mask = saved.pop(), saved.pop()
            hidden_gradient = layer.conv3x3.transposed(total[:, layer.outputs])
            hidden_gradient = relu_backward_(hidden_gradient, hidden)
            total[:, layer.inputs].addcmul_(layer.conv1x1.transposed(hidden_gradient), relu_mask)
        return total[:, context.layers[0].inputs], None
