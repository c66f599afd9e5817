"""LFAA+'s generator: a texture less the image's detail, fitted to the image by a tiny network."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.attack.texture import Texture
from lfaa.frequency import low_pass

INPUTS, OUTPUTS = 16, 8
"""Five outputs are used. Convolutions are fastest on multiples of eight."""
DILATIONS = (1, 2, 4, 1)


class Painter(nn.Module):
    """From an image's `detail`, in units of ε, to its perturbation in [-1, 1]."""

    def __init__(
        self, targets: Sequence[int], tile: int, reach: float, high_pass: bool, width: int
    ) -> None:
        super().__init__()
        self.texture, self.reach, self.high_pass = Texture(targets, tile), reach, high_pass
        sizes = zip((INPUTS, width, width, width), (width, width, width, OUTPUTS), strict=True)
        layers = zip(sizes, DILATIONS, strict=True) if width else ()
        self.refiner = nn.ModuleList(_ClassConv(len(targets), *size, gap) for size, gap in layers)
        if width:  # So it starts as Equation 4.
            nn.init.zeros_(self.refiner[-1].get_parameter("weight"))

    def forward(self, detail: Tensor, targets: Tensor, clues: Tensor) -> Tensor:
        texture: Tensor = self.reach * self.texture(detail, targets)
        if self.high_pass:
            texture = texture - low_pass(texture, 8)
        change = texture - detail
        if self.refiner:
            inputs = torch.cat([clues, texture / self.reach, change.tanh()], 1)
            advice = self._refine(inputs, self.texture.rows(targets))
            touch, boost, erase = advice[:, :3], advice[:, 3:4], advice[:, 4:5]
            change = change + boost * texture - erase * detail + self.reach * touch
        clipped: Tensor = change.clamp(-1, 1)
        # Clipped pixels still teach the texture. Were they to teach the network, it would run away.
        return clipped + (texture - texture.detach()) * (clipped != change)

    def _refine(self, inputs: Tensor, rows: Tensor) -> Tensor:
        first, *middle, last = self.refiner
        # Images of different classes stand side by side as groups of channels, each with its own
        # weights. Training comes in rounds of all the classes, which then need only a group each.
        classes = len(self.texture.targets)
        if classes == 1 or (self.training and len(rows) >= classes):
            rows = rows[:classes]
        stacked = inputs.unflatten(0, (-1, len(rows))).flatten(1, 2)
        stacked = stacked.contiguous(memory_format=torch.channels_last)
        features = first(stacked, rows).relu()
        for layer in middle:
            features = features + layer(features, rows).relu()
        advice: Tensor = last(features, rows).unflatten(1, (-1, OUTPUTS))[:, :, :5]
        return advice.to(torch.float32, memory_format=torch.contiguous_format).flatten(0, 1).tanh()


class _ClassConv(nn.Module):
    """A 3×3 convolution for each class."""

    def __init__(self, classes: int, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.dilation, fan_in = dilation, 9 * inputs
        self.weight = nn.Parameter(torch.randn(classes, outputs, fan_in) * (2 / fan_in) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(classes, outputs))

    def forward(self, stacked: Tensor, rows: Tensor) -> Tensor:
        weight = self.weight[rows].flatten(0, 1).unflatten(1, (-1, 3, 3))
        bias, gap = self.bias[rows].flatten(), self.dilation
        return F.conv2d(stacked, weight, bias, padding=gap, dilation=gap, groups=len(rows))


def clues(images: Tensor, low: Tensor, eps: float) -> Tensor:
    """What the network sees of an image: its coarse and fine detail, colour, and local contrast."""
    coarse, fine = (images - low) / eps, (images - low_pass(images, 1)) / eps
    contrast = (low_pass(coarse.square().mean(1, keepdim=True), 4) + 1e-4).sqrt()
    return torch.cat([(coarse / 2).tanh(), fine.tanh(), 2 * low - 1, contrast.tanh() - 0.5], 1)
