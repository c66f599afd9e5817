"""Clean feature mixup (Byun et al., 2023): a surrogate that keeps seeing other images' features."""

from typing import cast

import torch
from torch import Tensor, nn

from benchmark.attack.interface import Surrogate


class FeatureMixup:
    """Until `close`, each deep layer's output is mixed, by `chance`, with a clean image's.

    The deep layers are the linear ones, and convolutions whose output is narrower than the
    network's input by `shrink` or more.
    Only passes that a gradient will follow are mixed.
    """

    def __init__(self, model: Surrogate, clean: Tensor, shrink: int, most: float) -> None:
        self.shrink, self.most, self.chance = shrink, most, 0.0
        self.widest = 0
        self.clean: dict[tuple[nn.Module, torch.Size], Tensor] = {}
        layers = cast(nn.Module, model).modules()
        mixable = (layer for layer in layers if isinstance(layer, nn.Conv2d | nn.Linear))
        self.hooks = [layer.register_forward_hook(self._visit) for layer in mixable]
        self.recording = True
        with torch.no_grad():
            model(clean)
        self.recording = False

    def close(self) -> None:
        for hook in self.hooks:
            hook.remove()

    def _visit(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        key, is_conv = (layer, output.shape[1:]), isinstance(layer, nn.Conv2d)
        self.widest = self.widest or inputs[0].shape[-1] // self.shrink  # From the first layer.
        if self.recording and not (is_conv and output.shape[-1] > self.widest):
            self.clean[key] = output.clone()
        elif key in self.clean and output.requires_grad and torch.rand(()) < self.chance:
            return self._mixed(output, self.clean[key])
        return output

    def _mixed(self, features: Tensor, clean: Tensor) -> Tensor:
        """With a share for each image and each entry of the second axis, as in the authors' code.

        That axis holds a convolution's channels, and a transformer's tokens.
        """
        count, device = len(features), features.device
        shape = [count, features.shape[1]] + [1] * (features.ndim - 2)
        share = self.most * torch.rand(shape, device=device)
        lenders = torch.randperm(max(count, len(clean)), device=device)[:count] % len(clean)
        return features.lerp(clean[lenders], share.to(features.dtype))
