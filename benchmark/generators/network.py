"""The generator network of CDA and C-GSP, which LFAA adopts.

Layers keep the names and positions that they have in those authors' checkpoints.
"""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from benchmark.gaussian import Padding
from benchmark.generators.architecture import Architecture
from benchmark.generators.layers import Dropout, OutputConv, ReflectionPad

EMBEDDING = 16


class Network(Architecture):
    name = "network"

    width: int = Field(64, ge=1, le=256)
    """The channels of the first layer."""
    blocks: int = Field(6, ge=1, le=32)
    """The number of residual blocks."""
    dropout: float = Field(0.5, ge=0, lt=1)
    padding: Padding = "reflect"
    edge_init: bool = False
    """Whether the first filters start with zero mean, so that they ignore flat colour."""

    def build(self, classes: int, targets: Sequence[int]) -> nn.Module:
        classes = classes if self.conditional else 0
        network = ResNetGenerator(self.width, self.blocks, self.dropout, self.padding, classes)
        if self.edge_init:
            filters = network.get_parameter("block1.1.weight").data[:, :3]
            filters -= filters.mean(dim=(2, 3), keepdim=True)
        return network

    def cost(self) -> float:
        return float(13 * (self.width / 64) ** 1.5)


class ResNetGenerator(nn.Module):
    """Maps images in [0, 1] to patterns of the same shape in [-1, 1].

    With `classes` it is conditional: the first three layers also get an embedding of the target.
    """

    def __init__(
        self,
        width: int = 64,
        blocks: int = 6,
        dropout: float = 0.5,
        padding: Padding = "reflect",
        classes: int = 0,
    ) -> None:
        super().__init__()
        self.blocks, self.classes = blocks, classes
        extra = EMBEDDING if classes else 0
        if classes:
            self.snlinear = nn.utils.spectral_norm(nn.Linear(classes, EMBEDDING, bias=False))
        self.block1 = nn.Sequential(*_padded(3 + extra, width, 7, padding), *_activation(width))
        self.block2 = _downsample(width + extra, 2 * width)
        self.block3 = _downsample(2 * width + extra, 4 * width)
        for index in range(1, blocks + 1):
            self.add_module(f"resblock{index}", _Residual(4 * width, dropout, padding))
        self.upsampl1 = _upsample(4 * width, 2 * width)
        self.upsampl2 = _upsample(2 * width, width)
        self.blockf = nn.Sequential(*_padded(width, 3, 7, padding, last=True))

    @classmethod
    def from_official(cls, state: Mapping[str, Tensor]) -> "ResNetGenerator":
        """Load a state dict that CDA's or C-GSP's authors released."""
        embedding = state.get("snlinear.weight_orig")
        network = cls(classes=0 if embedding is None else embedding.shape[1])
        # C-GSP also stores its fixed 3×3 Gaussian, which here belongs to the attack.
        network.load_state_dict({k: v for k, v in state.items() if k != "alf_layer.weight"})
        return network.eval()

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        embedded = None
        if self.classes:
            embedded = self.snlinear(F.one_hot(targets, self.classes).to(images))
        features = self._first_block(images.contiguous(memory_format=torch.channels_last), embedded)
        for block in (self.block2, self.block3):
            features = block(_with_embedding(features, embedded))
        for index in range(1, self.blocks + 1):
            features = self.get_submodule(f"resblock{index}")(features)
        output: Tensor = self.blockf(self.upsampl2(self.upsampl1(features)))
        # Output sides are multiples of 4. The authors drop the first rows and the last columns.
        height, width = images.shape[-2:]
        return output[..., -height:, :width].float().contiguous().tanh()

    def _first_block(self, images: Tensor, embedded: Tensor | None) -> Tensor:
        pad, conv, norm, relu = self.block1
        if embedded is None or not isinstance(pad, ReflectionPad):
            return self.block1(_with_embedding(images, embedded))  # type: ignore[no-any-return]
        # With reflection padding the embedding is constant everywhere, so it acts as a bias.
        image_weight, embedding_weight = conv.get_parameter("weight").split([3, EMBEDDING], 1)
        shift = F.linear(embedded, embedding_weight.sum((2, 3)))[:, :, None, None]
        return relu(norm(F.conv2d(pad(images), image_weight).add_(shift)))  # type: ignore[no-any-return]


class _Residual(nn.Module):
    def __init__(self, channels: int, dropout: float, padding: Padding) -> None:
        super().__init__()
        self.block = nn.Sequential(
            *_padded(channels, channels, 3, padding),
            *_activation(channels),
            Dropout(dropout),
            *_padded(channels, channels, 3, padding),
            nn.BatchNorm2d(channels),
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.block(features)
        return features + change


def _with_embedding(features: Tensor, embedded: Tensor | None) -> Tensor:
    """Append the embedding as channels that are the same at every position."""
    if embedded is None:
        return features
    planes = embedded[:, None, None].expand(-1, *features.shape[-2:], -1)
    return torch.cat([features.movedim(1, 3), planes], dim=3).movedim(3, 1)


def _padded(
    inputs: int, outputs: int, kernel: int, padding: Padding, last: bool = False
) -> list[nn.Module]:
    conv = OutputConv if last else nn.Conv2d
    if padding == "reflect":
        return [ReflectionPad(kernel // 2), conv(inputs, outputs, kernel, bias=last)]
    return [nn.Identity(), conv(inputs, outputs, kernel, padding=kernel // 2, bias=last)]


def _activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


def _downsample(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))


def _upsample(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.ConvTranspose2d(inputs, outputs, 3, 2, padding=1, output_padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))
