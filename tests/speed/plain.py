"""LFAA's generator as anyone would write it: the peer in speed, and the oracle for its function."""

import torch
import torch.nn.functional as F
from torch import nn


def blur(images, size, sigma, mode):
    offsets = torch.arange(size, device=images.device) - size // 2
    weights = (-(offsets**2) / (2 * sigma**2)).softmax(0)
    kernel = weights.outer(weights).expand(3, 1, size, size)
    return F.conv2d(F.pad(images, [size // 2] * 4, mode), kernel, groups=3)


def unit(*layers):
    return nn.Sequential(*layers, nn.BatchNorm2d(layers[-1].out_channels), nn.ReLU(inplace=True))


def padded(inputs, outputs, kernel, bias=False):
    return nn.ReflectionPad2d(kernel // 2), nn.Conv2d(inputs, outputs, kernel, bias=bias)


class PlainGenerator(nn.Module):
    """Its parameters come in the same order as those of `ResNetGenerator`."""

    def __init__(self, dropout=0.5):
        super().__init__()
        self.embed = nn.utils.spectral_norm(nn.Linear(1000, 16, bias=False))
        halvings = (unit(nn.Conv2d(c + 16, 2 * c, 3, 2, 1, bias=False)) for c in (64, 128))
        self.down = nn.ModuleList([unit(*padded(19, 64, 7)), *halvings])
        self.residuals = nn.ModuleList(
            nn.Sequential(
                unit(*padded(256, 256, 3)),
                nn.Dropout(dropout),
                *padded(256, 256, 3),
                nn.BatchNorm2d(256),
            )
            for _ in range(6)
        )
        doublings = (unit(nn.ConvTranspose2d(2 * c, c, 3, 2, 1, 1, bias=False)) for c in (128, 64))
        self.up = nn.Sequential(*doublings, *padded(64, 3, 7, bias=True), nn.Tanh())

    def forward(self, features, targets):
        code = self.embed(F.one_hot(targets, 1000).to(features.dtype))[:, :, None, None]
        for layer in self.down:
            features = layer(torch.cat([features, code.expand(-1, -1, *features.shape[2:])], 1))
        for residual in self.residuals:
            features = features + residual(features)
        return self.up(features)
