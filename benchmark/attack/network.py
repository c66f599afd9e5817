"""The generator network of CDA and C-GSP, which LFAA adopts.

Layers keep the names and positions that they have in those authors' checkpoints.
"""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.attack.filters import Padding

EMBEDDING = 16


class Network(nn.Module):
    """From images in [0, 1] to patterns of the same shape in [-1, 1].

    With `classes` it is conditional: an embedding of the target joins its first three inputs.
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
        self.block2 = _halve(width + extra, 2 * width)
        self.block3 = _halve(2 * width + extra, 4 * width)
        for index in range(1, blocks + 1):
            self.add_module(f"resblock{index}", _Residual(4 * width, dropout, padding))
        self.upsampl1 = _double(4 * width, 2 * width)
        self.upsampl2 = _double(2 * width, width)
        self.blockf = nn.Sequential(*_padded(width, 3, 7, padding, bias=True))

    @classmethod
    def from_official(cls, state: Mapping[str, Tensor]) -> "Network":
        """The network in a state dict of CDA's or C-GSP's authors."""
        embedding = state.get("snlinear.weight_orig")
        network = cls(classes=0 if embedding is None else embedding.shape[1])
        # C-GSP also stores its fixed 3×3 Gaussian, which here belongs to the attack.
        network.load_state_dict({k: v for k, v in state.items() if k != "alf_layer.weight"})
        return network.eval()

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        code = self.snlinear(F.one_hot(targets, self.classes).float()) if self.classes else None
        features = images
        for block in (self.block1, self.block2, self.block3):
            if code is not None:
                planes = code[:, :, None, None].expand(-1, -1, *features.shape[-2:])
                features = torch.cat([features, planes], dim=1)
            features = block(features.contiguous(memory_format=torch.channels_last))
        for index in range(1, self.blocks + 1):
            features = self.get_submodule(f"resblock{index}")(features)
        output: Tensor = self.blockf(self.upsampl2(self.upsampl1(features)))
        # Sides grow to a multiple of four. The authors drop the first rows and the last columns.
        height, width = images.shape[-2:]
        return output[..., -height:, :width].float().contiguous().tanh()


class _Residual(nn.Module):
    def __init__(self, channels: int, dropout: float, padding: Padding) -> None:
        super().__init__()
        self.block = nn.Sequential(
            *_padded(channels, channels, 3, padding),
            *_activation(channels),
            nn.Dropout(dropout),
            *_padded(channels, channels, 3, padding),
            nn.BatchNorm2d(channels),
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.block(features)
        return features + change


def _padded(
    inputs: int, outputs: int, kernel: int, padding: Padding, bias: bool = False
) -> list[nn.Module]:
    if padding == "reflect":
        return [nn.ReflectionPad2d(kernel // 2), nn.Conv2d(inputs, outputs, kernel, bias=bias)]
    return [nn.Identity(), nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)]


def _activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


def _halve(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))


def _double(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.ConvTranspose2d(inputs, outputs, 3, 2, padding=1, output_padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))
