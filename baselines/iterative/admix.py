from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from baselines.iterative.averaging import mean
from baselines.iterative.loop import State, View
from baselines.iterative.rdi import RDI
from baselines.iterative.sim import SIM
from benchmark.attack.fields import Copies, Fraction, Group


class Admix(SIM):
    """SIM, with a faint copy of another image of the batch added to each image.

    Wang et al., Admix: Enhancing the Transferability of Adversarial Attacks, ICCV 2021.
    https://arxiv.org/abs/2102.00436
    """

    title = "Admix"

    partners: Copies = 3
    """How many times a step draws another image for each image."""
    strength: Fraction = 0.2
    """The weight of that image."""
    clip: bool = False
    """Whether the sum is clipped to [0, 1]."""
    group: Group = 20
    """The number of images that are added to each other."""

    def gradient(self, state: State) -> Tensor:
        return mean(map(state.gradient_through, self._views(state.images)))

    def _views(self, images: Tensor) -> Iterator[View]:
        for _ in range(self.partners):
            others = images[torch.randperm(len(images), device=images.device)]
            for halvings in range(self.scales):
                yield partial(self._mixed, others=others, halvings=halvings)

    def _mixed(self, images: Tensor, others: Tensor, halvings: int) -> Tensor:
        mixed = images + self.strength * others
        return self.scaled(mixed.clamp(0, 1) if self.clip else mixed, halvings)

    def passes_per_step(self) -> int:
        return self.partners * self.scales

    def group_size(self) -> int:
        return self.group


class AdmixRDI(RDI, Admix):
    """Admix as the CFM paper ran it: on RDI, clipped, and without scaled copies."""

    title = "Admix-RDI"

    scales: Copies = 1
    clip: bool = True
