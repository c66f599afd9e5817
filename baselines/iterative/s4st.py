from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor
from torchvision.transforms import functional as transforms

from baselines.iterative.averaging import AveragedAttack
from baselines.iterative.transforms import change_cells, uniform
from benchmark.attack.fields import Copies, Fraction, Odd, Positive, Steps
from benchmark.attack.interface import Batch
from benchmark.attack.losses import calibrated_cross_entropy

NARROWEST_STRIP = 30 / 224


class S4ST(AveragedAttack):
    """Each step recolours or flips the images, cuts them into six cells, and rescales each cell.

    Liu et al., S4ST: A Strong, Self-transferable, faSt, and Simple Scale Transformation for
    Transferable Targeted Attack, TPAMI 2026. https://arxiv.org/abs/2410.13891
    """

    title = "S4ST"

    steps: Steps = 900
    step: Positive = 2 / 16
    copies: Copies = 1
    kernel: Odd = 5
    diversity: Fraction = 0.9
    """The probability that a cell is rescaled."""
    fill: Fraction = 0
    swapped_margins: Literal[False] = False
    zoom: float = Field(1.9, ge=1, le=4)
    """The largest factor by which a cell is enlarged or shrunk."""

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return batch.goal_loss(calibrated_cross_entropy, logits)

    def transform(self, images: Tensor) -> Tensor:
        rows, columns = (2, 3) if uniform() < 0.5 else (3, 2)
        heights, widths = _strips(images.shape[2], rows), _strips(images.shape[3], columns)
        return change_cells(_flip_or_recolour(images), heights, widths, self._rescaled)

    def can_batch_copies(self) -> bool:
        return True

    def _rescaled(self, cell: Tensor) -> Tensor:
        if uniform() >= self.diversity:
            return cell
        scale, size = uniform(1 / self.zoom, self.zoom), list(cell.shape[-2:])
        height, width = (max(1, int(length * min(scale, 1 / scale))) for length in size)
        below, beside = size[0] - height, size[1] - width
        top, left = (int(torch.randint(spare + 1, ())) for spare in (below, beside))
        if scale >= 1:
            return _resized(cell[..., top : top + height, left : left + width], size)
        margins = left, beside - left, top, below - top
        return F.pad(_resized(cell, [height, width]), margins, value=self.fill)


def _flip_or_recolour(images: Tensor) -> Tensor:
    """These are torchvision's v1 functions, because v2's `adjust_hue` has no gradient."""
    draw = uniform()
    changes: list[Callable[[], Tensor]] = [
        lambda: images.flip(2 if draw < 0.5 else 3),
        lambda: transforms.adjust_brightness(images, 2 * draw),
        lambda: transforms.adjust_contrast(images, 2 * draw),
        lambda: transforms.adjust_saturation(images, 2 * draw),
        lambda: transforms.adjust_hue(images, draw - 0.5),
    ]
    return changes[int(torch.randint(len(changes), ()))]()


def _strips(length: int, count: int) -> list[int]:
    """Return the widths of `count` random strips, none narrower than `NARROWEST_STRIP`."""
    narrowest = round(NARROWEST_STRIP * length)
    spare = length - count * narrowest
    cuts = [0, *sorted(torch.randint(spare + 1, (count - 1,)).tolist()), spare]
    return [narrowest + cuts[index + 1] - cuts[index] for index in range(count)]


def _resized(images: Tensor, size: list[int]) -> Tensor:
    return F.interpolate(images, size, mode="bilinear", antialias=True)
