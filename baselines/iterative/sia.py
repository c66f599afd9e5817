from collections.abc import Callable
from itertools import pairwise

import torch
from pydantic import Field
from torch import Tensor

from baselines.iterative.averaging import AveragedAttack
from baselines.iterative.transforms import change_cells, noise_like, uniform

NOISE = 16 / 255

OPERATIONS: list[Callable[[Tensor], Tensor]] = [
    lambda block: block.roll(int(torch.randint(block.shape[2], ())), 2),
    lambda block: block.roll(int(torch.randint(block.shape[3], ())), 3),
    lambda block: block.flip(2),
    lambda block: block.flip(3),
    lambda block: block.flip(2, 3),
    lambda block: block * uniform(),
    lambda block: (block + noise_like(block, NOISE)).clamp(0, 1),
]


class SIA(AveragedAttack):
    """MI-FGSM on copies that are cut into blocks, each shifted, flipped, darkened or made noisy.

    Wang et al., Structure Invariant Transformation for better Adversarial Transferability,
    ICCV 2023. https://arxiv.org/abs/2309.14700
    """

    title = "SIA"

    blocks: int = Field(3, ge=1, le=32)
    """The number of blocks along each side."""

    def transform(self, images: Tensor) -> Tensor:
        heights, widths = (_random_lengths(side, self.blocks) for side in images.shape[2:])
        return super().transform(change_cells(images, heights, widths, _random_operation))

    def can_batch_copies(self) -> bool:
        return self.diversity == 0


def _random_lengths(side: int, count: int) -> list[int]:
    """Cut `side` pixels at distinct random places, and return the parts' lengths."""
    cuts = (1 + torch.randperm(side - 1)[: count - 1]).tolist()
    return [end - start for start, end in pairwise([0, *sorted(cuts), side])]


def _random_operation(block: Tensor) -> Tensor:
    return OPERATIONS[int(torch.randint(len(OPERATIONS), ()))](block)
