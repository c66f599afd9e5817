"""A workaround for a wrong gradient of batch norm in PyTorch 2.16 on the CPU.

It needs a batch of one image, and a gradient in channels-last order, as a transformer's tokens
give to a convolutional stem.
"""

from torch import Tensor, nn


def correct_gradients(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.register_forward_hook(_make_gradient_contiguous)


def _make_gradient_contiguous(layer: nn.Module, inputs: object, output: Tensor) -> None:
    if output.requires_grad and len(output) == 1:
        output.register_hook(Tensor.contiguous)
