"""The generator network of CDA and C-GSP, which LFAA adopts.

Layers keep the names and positions that they have in those authors' checkpoints.
"""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.attack.layers import Dropout, Mirror, Narrowing
from benchmark.gaussian import Padding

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
        self.blockf = nn.Sequential(*_padded(width, 3, 7, padding, last=True))

    @classmethod
    def from_official(cls, state: Mapping[str, Tensor]) -> "Network":
        """The network in a state dict of CDA's or C-GSP's authors."""
        embedding = state.get("snlinear.weight_orig")
        network = cls(classes=0 if embedding is None else embedding.shape[1])
        # C-GSP also stores its fixed 3×3 Gaussian, which here belongs to the attack.
        network.load_state_dict({k: v for k, v in state.items() if k != "alf_layer.weight"})
        return network.eval()

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        code = self.snlinear(F.one_hot(targets, self.classes).to(images)) if self.classes else None
        features = self._open(images.contiguous(memory_format=torch.channels_last), code)
        for block in (self.block2, self.block3):
            features = block(_joined(features, code))
        for index in range(1, self.blocks + 1):
            features = self.get_submodule(f"resblock{index}")(features)
        output: Tensor = self.blockf(self.upsampl2(self.upsampl1(features)))
        # Sides grow to a multiple of four. The authors drop the first rows and the last columns.
        height, width = images.shape[-2:]
        return output[..., -height:, :width].float().contiguous().tanh()

    def _open(self, images: Tensor, code: Tensor | None) -> Tensor:
        pad, conv, norm, relu = self.block1
        if code is None or not isinstance(pad, Mirror):
            return self.block1(_joined(images, code))  # type: ignore[no-any-return]
        # Mirrored, the code's planes stay flat, so their convolution is one number for each filter.
        of_image, of_code = conv.get_parameter("weight").split([3, EMBEDDING], 1)
        shift = F.linear(code, of_code.sum((2, 3)))[:, :, None, None]
        return relu(norm(F.conv2d(pad(images), of_image).add_(shift)))  # type: ignore[no-any-return]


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


def _joined(features: Tensor, code: Tensor | None) -> Tensor:
    """With the code as further channels, the same at every place."""
    if code is None:
        return features
    planes = code[:, None, None].expand(-1, *features.shape[-2:], -1)
    return torch.cat([features.movedim(1, 3), planes], dim=3).movedim(3, 1)


def _padded(
    inputs: int, outputs: int, kernel: int, padding: Padding, last: bool = False
) -> list[nn.Module]:
    conv = Narrowing if last else nn.Conv2d
    if padding == "reflect":
        return [Mirror(kernel // 2), conv(inputs, outputs, kernel, bias=last)]
    return [nn.Identity(), conv(inputs, outputs, kernel, padding=kernel // 2, bias=last)]


def _activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


def _halve(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))


def _double(inputs: int, outputs: int) -> nn.Sequential:
    conv = nn.ConvTranspose2d(inputs, outputs, 3, 2, padding=1, output_padding=1, bias=False)
    return nn.Sequential(conv, *_activation(outputs))
