"""A generator that a CPU can train in a minute: one tile for each class, laid over the image."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

LONGEST_WAVE = 24
"""In pixels. Up to here, longer waves learn faster, as they are stronger in natural images."""
COLOURS = torch.tensor([[0.26, 0.09, 0.02], [0.27, 0, -0.05], [0.27, -0.09, 0.03]])
"""From uncorrelated channels to RGB that varies as ImageNet's does (Olah et al., 2017)."""


class Texture(nn.Module):
    """From images to patterns of the same shape in [-1, 1]. A tile is stored as its spectrum."""

    targets: Tensor
    gain: Tensor
    colours: Tensor

    def __init__(self, targets: Sequence[int], tile: int) -> None:
        super().__init__()
        self.tile = tile
        frequency = torch.hypot(torch.fft.fftfreq(tile)[:, None], torch.fft.rfftfreq(tile))
        gain = 0.25 / frequency.clamp(min=1 / LONGEST_WAVE)
        self.spectra = nn.Parameter(0.01 * torch.randn(len(targets), 3, 2 * gain.numel()))
        self.register_buffer("targets", torch.tensor(sorted(targets)), persistent=False)
        self.register_buffer("gain", gain, persistent=False)
        self.register_buffer("colours", COLOURS / COLOURS.norm(dim=0).max(), persistent=False)

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        tiles = self.tiles(targets).tanh()
        if self.training:  # So that no part of a tile counts on a place in the image.
            tiles = tiles.roll(torch.randint(self.tile, (2,)).tolist(), (2, 3))
        height, width = images.shape[-2:]
        down, across = math.ceil(height / self.tile), math.ceil(width / self.tile)
        return tiles.repeat(1, 1, down, across)[..., :height, :width]

    def rows(self, targets: Tensor) -> Tensor:
        """The place of each among the classes that this serves."""
        return torch.searchsorted(self.targets, targets)

    def tiles(self, targets: Tensor) -> Tensor:
        spectra = self.spectra[self.rows(targets)]
        waves = torch.view_as_complex(spectra.unflatten(2, (*self.gain.shape, 2))) * self.gain
        channels: Tensor = torch.fft.irfft2(waves, (self.tile, self.tile), norm="ortho")
        return (self.colours[..., None, None] * channels[:, None]).sum(2)
