import torch
import torch.nn.functional as F
from torch import Tensor

from baselines.iterative.loop import IterativeAttack
from benchmark.attack.fields import Fraction, Odd, Positive, Steps
from benchmark.attack.interface import Batch
from benchmark.attack.losses import class_logit

XI = 1e-5
"""How far inside the edge of the Poincaré ball the target sits."""
TRIPLET_WEIGHT = 0.01
TRIPLET_MARGIN = 0.007
FLOOR = 1e-6


class PoTrip(IterativeAttack):
    """A Poincaré distance to the target, plus a triplet term that moves away from the true class.

    Li et al., Towards Transferable Targeted Attack, CVPR 2020.
    """

    title = "Po-Trip"
    goals = ("targeted",)

    steps: Steps = 20
    step: Positive = 1 / 20
    normalise: bool = False
    diversity: Fraction = 0.7
    kernel: Odd = 5
    zhaos_hinge: bool = False
    """Whether the triplet is reversed, and averaged over 20 images, as in Zhao et al.'s code."""

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        cosines = F.normalize(logits, dim=1).abs()
        lead = class_logit(cosines, batch.labels) - class_logit(cosines, batch.targets)
        triplet = F.relu((-lead.mean() if self.zhaos_hinge else lead) + TRIPLET_MARGIN)
        return poincare_distance(logits, batch.targets) + TRIPLET_WEIGHT * triplet

    def group_size(self) -> int | None:
        return 20 if self.zhaos_hinge else None


def poincare_distance(logits: Tensor, targets: Tensor) -> Tensor:
    u = F.normalize(logits, p=1, dim=1)
    v = torch.zeros_like(u).scatter(1, targets[:, None], 1 - XI)
    # 1 − ‖v‖² is written as ξ(2 − ξ), since the subtraction would lose its digits.
    room = (1 - u.square().sum(1)).clamp(min=FLOOR) * XI * (2 - XI)
    # The slope of arccosh is infinite at 1, so the floor keeps its argument above that.
    return torch.acosh(1 + (2 * (u - v).square().sum(1) / room).clamp(min=FLOOR))
