from functools import partial

from torch import Tensor

from baselines.iterative.averaging import mean
from baselines.iterative.loop import IterativeAttack, State
from baselines.iterative.rdi import RDI
from benchmark.attack.fields import Copies, Fraction


class SIM(IterativeAttack):
    """MI-FGSM on the mean gradient of copies that are scaled by 1, 1/2, 1/4, and so on.

    Lin et al., Nesterov Accelerated Gradient and Scale Invariance for Adversarial Attacks,
    ICLR 2020. https://arxiv.org/abs/1908.06281
    """

    title = "SIM"

    scales: Copies = 5
    fade_to: Fraction = 0
    """The grey level that the copies are scaled towards."""

    def gradient(self, state: State) -> Tensor:
        views = (partial(self.scaled, halvings=i) for i in range(self.scales))
        return mean(map(state.gradient_through, views))

    def scaled(self, images: Tensor, halvings: int) -> Tensor:
        return self.fade_to + (images - self.fade_to) * 0.5**halvings

    def passes_per_step(self) -> int:
        return self.scales


class SIRDI(RDI, SIM):
    """SIM's scale invariance as the CFM paper ran it: on RDI, and scaled towards mid-grey."""

    title = "SI-RDI"

    fade_to: Fraction = 0.5
