"""A generator that ignores the image and repeats one learned tile. A CPU trains it in a minute."""

import math
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn

from benchmark.generators.architecture import Architecture

LONGEST_WAVE = 24
"""In pixels. Up to this wavelength, lower frequencies get more weight, as in natural images."""
COLOURS = torch.tensor([[0.26, 0.09, 0.02], [0.27, 0, -0.05], [0.27, -0.09, 0.03]])
"""Maps uncorrelated channels to RGB with ImageNet's colour covariance (Olah et al., 2017)."""


class Texture(Architecture):
    name = "texture"
    separate_weights = True

    tile: int = Field(96, ge=8, le=1024)
    """The side of the tile, in pixels."""

    def build(self, classes: int, targets: Sequence[int]) -> nn.Module:
        return TiledTexture(targets, self.tile)

    def cost(self) -> float:
        return 0.2


class TiledTexture(nn.Module):
    """Repeats each target's tile to the images' size. A tile is stored as its Fourier spectrum."""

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
        if self.training:  # A random offset makes the tile work at any position.
            tiles = tiles.roll(torch.randint(self.tile, (2,)).tolist(), (2, 3))
        height, width = images.shape[-2:]
        down, across = math.ceil(height / self.tile), math.ceil(width / self.tile)
        return tiles.repeat(1, 1, down, across)[..., :height, :width]

    def rows(self, targets: Tensor) -> Tensor:
        """Return each target's index in `self.targets`."""
        return torch.searchsorted(self.targets, targets)

    def tiles(self, targets: Tensor) -> Tensor:
        spectra = self.spectra[self.rows(targets)]
        waves = torch.view_as_complex(spectra.unflatten(2, (*self.gain.shape, 2))) * self.gain
        channels: Tensor = torch.fft.irfft2(waves, (self.tile, self.tile), norm="ortho")
        return (self.colours[..., None, None] * channels[:, None]).sum(2)
