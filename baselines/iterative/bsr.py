import math
from itertools import accumulate, pairwise

import torch
from pydantic import Field
from torch import Tensor

from baselines.iterative.averaging import AveragedAttack
from baselines.iterative.transforms import pixel_centres, resample, uniform


class BSR(AveragedAttack):
    """MI-FGSM on copies that are cut into blocks, which are shuffled and rotated.

    Wang et al., Boosting Adversarial Transferability by Block Shuffle and Rotation, CVPR 2024.
    https://arxiv.org/abs/2308.10299
    """

    title = "BSR"

    blocks: int = Field(3, ge=1, le=32)
    """The number of blocks along each side."""
    angle: float = Field(24, ge=0, le=180)
    """The largest rotation of a strip, in degrees."""

    def transform(self, images: Tensor) -> Tensor:
        first_axis, second_axis = (2, 3) if uniform() < 0.5 else (3, 2)
        strips = []
        for strip in self._shuffled_parts(images, first_axis):
            rotated = rotate(strip, uniform(-self.angle, self.angle))
            strips.append(torch.cat(self._shuffled_parts(rotated, second_axis), second_axis))
        return super().transform(torch.cat(strips, first_axis))

    def can_batch_copies(self) -> bool:
        return self.diversity == 0

    def _shuffled_parts(self, images: Tensor, axis: int) -> list[Tensor]:
        weights = [uniform(1, 2) for _ in range(self.blocks)]
        unit = images.shape[axis] / sum(weights)
        # A set, because on a tiny image two cuts can fall on the same pixel.
        cuts = {0, *(round(unit * total) for total in accumulate(weights))}
        parts = images.split([end - start for start, end in pairwise(sorted(cuts))], axis)
        return [parts[index] for index in torch.randperm(len(parts)).tolist()]


def rotate(images: Tensor, degrees: float) -> Tensor:
    """Rotate anticlockwise about the centre. torchvision's `rotate` would wait for the GPU."""
    height, width = images.shape[2:]
    x, y = pixel_centres(width, images.device), pixel_centres(height, images.device)[:, None]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    # Both axes run from −1 to 1, so a length along one is scaled to the other's units.
    source_x = cos * x - sin * height / width * y
    source_y = sin * width / height * x + cos * y
    return resample(images, torch.stack([source_x, source_y], 2))
