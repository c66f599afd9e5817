"""ResNet's blocks, with each ReLU and each shortcut's sum done inside a convolution's kernel."""

from typing import Any

import torch
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

from benchmark.models.fast.convolution import Kernel, relu_backward_


def fuse_residual_blocks(network: nn.Module) -> None:
    """Their batch norms must have been folded, and their weights cast, already."""
    for parent in list(network.modules()):
        for name, block in parent.named_children():
            if isinstance(block, BasicBlock | Bottleneck) and not _has_groups(block):
                setattr(parent, name, _Block(block))


def _has_groups(block: nn.Module) -> bool:
    """ResNeXt's blocks do, and `Kernel` takes no grouped convolution."""
    return any(isinstance(layer, nn.Conv2d) and layer.groups > 1 for layer in block.children())


class _Block(nn.Module):
    def __init__(self, block: BasicBlock | Bottleneck) -> None:
        super().__init__()
        convs = [layer for layer in block.children() if isinstance(layer, nn.Conv2d)]
        self.path = [Kernel(conv.weight, conv.bias, conv.stride[0]) for conv in convs]
        self.stride, self.projection = block.stride, None
        if block.downsample is not None:
            conv = block.downsample.get_submodule("0")
            self.projection = Kernel(conv.get_parameter("weight"), conv.get_parameter("bias"))

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = _Residual.apply(features, self)
        return output


class _Residual(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, block: _Block) -> Tensor:
        outputs = [features]
        for kernel in block.path[:-1]:
            outputs.append(kernel(outputs[-1], relu=True))
        if block.projection:
            shortcut = block.projection(features[..., :: block.stride, :: block.stride])
        else:
            shortcut = features.clone()
        outputs.append(block.path[-1].add_to(shortcut, outputs[-1], relu=True))
        context.block = block
        context.save_for_backward(*outputs)
        return outputs[-1]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        block, (features, *hidden, output) = context.block, context.saved_tensors
        # Only the next block reads the output, so its gradient can be overwritten.
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        gradient = of_sum = relu_backward_(gradient, output)
        for kernel, inputs in zip(block.path[:0:-1], reversed(hidden), strict=True):
            gradient = relu_backward_(kernel.input_gradient(gradient, inputs.shape), inputs)
        if not block.projection:
            return block.path[0].transposed.add_to(of_sum, gradient), None
        gradient = block.path[0].input_gradient(gradient, features.shape)
        gradient[..., :: block.stride, :: block.stride] += block.projection.transposed(of_sum)
        return gradient, None
