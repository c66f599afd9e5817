import math
from bisect import bisect_left

import torch
from torch import Tensor

from baselines.white_box.closest import Closest, label_margin
from benchmark.attack.budget import project
from benchmark.attack.fields import Fraction, Steps
from benchmark.attack.interface import Attack, Batch, Surrogate

HALVED_AFTER = (10, 50, 200, 500, 1000, 2000, 4000, 6000, 8000)
"""After each of these numbers of queries, the squares' area is halved."""
ENOUGH = 1e-3
"""An image is finished once a wrong class leads by this many logits."""


class Square(Attack):
    """Random search that needs no gradient. Untargeted, and run on the victim itself.

    Andriushchenko et al., Square Attack: a Query-efficient Black-box Adversarial Attack via Random
    Search, ECCV 2020. https://arxiv.org/abs/1912.00049
    """

    title = "Square"
    goals = ("untargeted",)

    queries: Steps = 5000
    area: Fraction = 0.8
    """The share of the image that the first squares cover."""

    @torch.no_grad()
    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        height, width = batch.images.shape[2:]
        closest = Closest(batch.images, ENOUGH)
        for query in range(self.queries):
            if not len(rows := closest.unfinished):
                break
            if query == 0:
                change = batch.eps * _signs(3, 1, width)  # Vertical stripes.
            else:
                area = self.area / 2 ** bisect_left(HALVED_AFTER, query)
                change = 2 * batch.eps * _random_square(area, height, width)
            moved = closest.images[rows] + change.to(batch.images.device)
            images = project(moved, batch.images[rows], batch.eps)
            closest.update(rows, images, label_margin(model(images), batch.labels[rows]))
        return closest.images

    def gradient_passes(self) -> int:
        return 0

    def takes_fast_surrogate(self) -> bool:
        # It stops at the first mistake, and one that is made in bf16 may not be made in fp32.
        return False


def _random_square(area: float, height: int, width: int) -> Tensor:
    """±1 in each colour of a square that covers `area` of the image, and 0 outside it."""
    side = min(max(round(math.sqrt(area * height * width)), 1), height, width)
    top, left = (int(torch.randint(length - side + 1, ())) for length in (height, width))
    square = torch.zeros(3, height, width)
    square[:, top : top + side, left : left + side] = _signs(3, 1, 1)
    return square


def _signs(*shape: int) -> Tensor:
    return 2.0 * torch.randint(2, shape) - 1
