"""LFAA+'s generator: a texture minus the image's high frequencies, refined by a tiny network."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from benchmark.attack.fields import Positive
from benchmark.generators.texture import Texture, TiledTexture
from lfaa.frequency import low_pass

INPUTS, OUTPUTS = 16, 8
"""Five outputs are used. Convolutions are fastest on multiples of eight."""
DILATIONS = (1, 2, 4, 1)


class RefinedTexture(Texture):
    tile: int = Field(112, ge=8, le=1024)
    width: int = Field(16, ge=1, le=256)
    """The channels of the network."""
    reach: Positive = 3
    """The range of the texture, in units of ε."""
    high_pass: bool = True
    """Whether the texture's low frequencies are removed. They push whole regions to ±ε."""
    refine: bool = True
    """Whether there is a network at all."""

    def build(self, classes: int, targets: Sequence[int]) -> nn.Module:
        width = self.width if self.refine else 0
        return RefinedTextureGenerator(targets, self.tile, self.reach, self.high_pass, width)

    def cost(self) -> float:
        return 0.4


class RefinedTextureGenerator(nn.Module):
    """Maps an image's high frequencies (`detail`, in units of ε) to a perturbation in [-1, 1]."""

    def __init__(
        self, targets: Sequence[int], tile: int, reach: float, high_pass: bool, width: int
    ) -> None:
        super().__init__()
        self.texture, self.reach, self.high_pass = TiledTexture(targets, tile), reach, high_pass
        sizes = zip((INPUTS, width, width, width), (width, width, width, OUTPUTS), strict=True)
        layers = zip(sizes, DILATIONS, strict=True) if width else ()
        self.refiner = nn.ModuleList(
            _ClassConv(len(targets), *size, dilation) for size, dilation in layers
        )
        if width:  # With a last layer of zeros, training starts from LFAA's Equation 4.
            nn.init.zeros_(self.refiner[-1].get_parameter("weight"))

    def forward(self, detail: Tensor, targets: Tensor, features: Tensor) -> Tensor:
        texture: Tensor = self.reach * self.texture(detail, targets)
        if self.high_pass:
            texture = texture - low_pass(texture, 8)
        change = texture - detail
        if self.refiner:
            inputs = torch.cat([features, texture / self.reach, change.tanh()], 1)
            outputs = self._refine(inputs, self.texture.rows(targets))
            residual, texture_gain, detail_gain = outputs[:, :3], outputs[:, 3:4], outputs[:, 4:5]
            change = change + texture_gain * texture - detail_gain * detail + self.reach * residual
        clipped: Tensor = change.clamp(-1, 1)
        # Clipped pixels pass their gradient to the texture only. The network would diverge on it.
        return clipped + (texture - texture.detach()).where(clipped != change, 0)

    def _refine(self, inputs: Tensor, rows: Tensor) -> Tensor:
        first, *middle, last = self.refiner
        # Each class has its own weights, so images are stacked as the groups of a grouped
        # convolution. A training batch repeats all the classes in order, so one group each will do.
        classes = len(self.texture.targets)
        if classes == 1 or (self.training and len(rows) >= classes):
            rows = rows[:classes]
        stacked = inputs.unflatten(0, (-1, len(rows))).flatten(1, 2)
        stacked = stacked.contiguous(memory_format=torch.channels_last)
        hidden = first(stacked, rows).relu()
        for layer in middle:
            hidden = hidden + layer(hidden, rows).relu()
        outputs: Tensor = last(hidden, rows).unflatten(1, (-1, OUTPUTS))[:, :, :5]
        return outputs.to(torch.float32, memory_format=torch.contiguous_format).flatten(0, 1).tanh()


class _ClassConv(nn.Module):
    """A 3×3 convolution for each class."""

    def __init__(self, classes: int, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.dilation, fan_in = dilation, 9 * inputs
        self.weight = nn.Parameter(torch.randn(classes, outputs, fan_in) * (2 / fan_in) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(classes, outputs))

    def forward(self, stacked: Tensor, rows: Tensor) -> Tensor:
        weight = self.weight[rows].flatten(0, 1).unflatten(1, (-1, 3, 3))
        bias = self.bias[rows].flatten()
        return F.conv2d(
            stacked, weight, bias, padding=self.dilation, dilation=self.dilation, groups=len(rows)
        )


def image_features(images: Tensor, low: Tensor, eps: float) -> Tensor:
    """Return the network's inputs: coarse and fine detail, colour, and local contrast."""
    coarse, fine = (images - low) / eps, (images - low_pass(images, 1)) / eps
    contrast = (low_pass(coarse.square().mean(1, keepdim=True), 4) + 1e-4).sqrt()
    return torch.cat([(coarse / 2).tanh(), fine.tanh(), 2 * low - 1, contrast.tanh() - 0.5], 1)
