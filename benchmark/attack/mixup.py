"""Clean feature mixup (Byun et al., 2023): mixing clean images' features into a surrogate's."""

from typing import Self, cast

import torch
from torch import Tensor, nn

from benchmark.attack.interface import AttackError, Surrogate
from benchmark.models.classifier import Classifier

Key = tuple[nn.Module, torch.Size]
"""A layer, and the shape of its output for one image."""


class FeatureMixup:
    """Hooks that mix each deep layer's output with a clean image's, with some `probability`.

    The deep layers are the linear ones, and convolutions whose output is at least `downscale` times
    narrower than the image. Passes without a gradient aren't mixed. `close` removes the hooks.
    """

    def __init__(
        self,
        model: Surrogate,
        clean: Tensor,
        downscale: int,
        max_share: float,
        probability: float = 0,
    ) -> None:
        self.downscale, self.max_share, self.probability = downscale, max_share, probability
        self.max_width, self.count = 0, len(clean)
        self.clean: dict[Key, Tensor] = {}
        self.windows: dict[Key, int] = {}
        """The entries that each image has on a layer's first axis: several in Swin's attention."""
        layers = [*cast(nn.Module, model).modules()]
        mixable = (layer for layer in layers if isinstance(layer, nn.Conv2d | nn.Linear))
        self.hooks = [layer.register_forward_hook(self._hook) for layer in mixable]
        members = (layer for layer in layers if isinstance(layer, Classifier))
        self.hooks += (member.register_forward_pre_hook(self._reset_width) for member in members)
        self.recording = True
        with torch.no_grad():
            model(clean)
        self.recording = False

    def close(self) -> None:
        for hook in self.hooks:
            hook.remove()

    def checked(self) -> Self:
        """Return these hooks, or raise an error if they found no layer to mix."""
        if not self.clean:
            self.close()
            raise AttackError(
                "Feature mixup found no Linear or deep Conv2d layer in the surrogate. Choose "
                "another surrogate, or an attack that doesn't mix features, such as rdi."
            )
        return self

    def alter(self, key: Key, features: Tensor, picked: bool) -> Tensor:
        """Return what replaces a deep layer's output. `picked` says whether this pass mixes it."""
        return self._mix(features, self.clean[key]) if picked else features

    def _reset_width(self, *_: object) -> None:
        """Each member of an ensemble has its own input size."""
        self.max_width = 0

    def _hook(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        if not self.max_width:  # The first layer sees the image after any resizing.
            self.max_width = inputs[0].shape[-1] // self.downscale
        key = layer, output.shape[1:]
        if self.recording and (isinstance(layer, nn.Linear) or output.shape[-1] <= self.max_width):
            self.windows[key] = 1 if len(output) % self.count else len(output) // self.count
            self.clean[key] = self._by_image(key, output).clone()
        elif key in self.clean and output.requires_grad:
            picked = bool(torch.rand(()) < self.probability)
            altered = self.alter(key, self._by_image(key, output), picked)
            return altered if altered.shape == output.shape else altered.reshape_as(output)
        return output

    def _by_image(self, key: Key, output: Tensor) -> Tensor:
        """Return `output` with one entry for each image on its first axis."""
        windows = self.windows[key]
        return output if windows == 1 else output.unflatten(0, (-1, windows)).flatten(1, 2)

    def _mix(self, features: Tensor, clean: Tensor) -> Tensor:
        # As in the authors' code, each image and each entry of the second axis gets its own share.
        # That axis holds a convolution's channels, and a transformer's tokens.
        count, device = len(features), features.device
        shape = [count, features.shape[1]] + [1] * (features.ndim - 2)
        share = self.max_share * torch.rand(shape, device=device)
        partners = torch.randperm(max(count, len(clean)), device=device)[:count] % len(clean)
        return features.lerp(clean[partners], share.to(features.dtype))
