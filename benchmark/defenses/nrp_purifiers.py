"""NRP's two networks, from an image to an image. Layers have their names in the checkpoints."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, GROWTH, BLOCKS = 64, 32, 23


def large_purifier() -> nn.Module:
    trunk = nn.Sequential(*(_DenseGroup() for _ in range(BLOCKS)))
    return nn.Sequential(
        OrderedDict(conv_first=_conv(3, WIDTH), RRDB_trunk=trunk, trunk_conv=_conv(WIDTH, 3))
    )


def small_purifier() -> nn.Module:
    return nn.Sequential(
        OrderedDict(
            conv_first=_conv(3, WIDTH),
            activation=nn.LeakyReLU(0.1),
            recon_trunk=nn.Sequential(*(_Residual() for _ in range(BLOCKS))),
            conv_last=_conv(WIDTH, 3),
        )
    )


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class _Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = _conv(WIDTH, WIDTH), _conv(WIDTH, WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        return features.add(self.conv2(self.conv1(features).relu_()))


class _Dense(nn.Module):
    """A dense block: each layer gets the outputs of all the layers before it."""

    def __init__(self) -> None:
        super().__init__()
        for index, outputs in enumerate([GROWTH] * 4 + [WIDTH]):
            self.add_module(f"conv{index + 1}", _conv(WIDTH + index * GROWTH, outputs))

    def forward(self, features: Tensor) -> Tensor:
        *growing, last = self.children()
        grown = features
        for conv in growing:
            grown = torch.cat([grown, F.leaky_relu_(conv(grown), 0.2)], dim=1)
        return features.add(last(grown), alpha=0.2)


class _DenseGroup(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.RDB1, self.RDB2, self.RDB3 = _Dense(), _Dense(), _Dense()

    def forward(self, features: Tensor) -> Tensor:
        return features.add(self.RDB3(self.RDB2(self.RDB1(features))), alpha=0.2)
