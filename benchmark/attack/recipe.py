"""How a generator is built and trained. The defaults are the LFAA paper's, where it gives any."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from timm.optim import Muon

from benchmark.attack.fields import Count, Fraction, Positive
from benchmark.attack.filters import Padding
from benchmark.attack.network import Network
from benchmark.settings import Settings

PHOTO_SIDE = 256
"""Training photos are held at this size, and crops are cut from them."""


class Recipe(Settings):
    # The network.
    width: Count = 64
    blocks: Count = 6
    dropout: float = Field(0.5, ge=0, lt=1)
    padding: Padding = "reflect"
    conditional: bool = True
    """One generator for all the targets, in place of one for each."""

    # What it sees.
    budget: Count = 400_000
    """Training images per target."""
    batch: Count = 16
    crop: int = Field(224, ge=64, le=PHOTO_SIDE)
    augment: bool = False
    """Random crops and flips, in place of the centre crop."""
    warmup: float = Field(0, ge=0, lt=1)
    """The share of the budget spent first on crops of half the side, four times as many a step."""

    # How it learns.
    loss: Literal["ce", "logit"] = "ce"
    optimiser: Literal["adam", "muon"] = "adam"
    lr: Positive = 5e-4
    decay: bool = False
    """Whether the learning rate, and `centring`, fall to zero from the end of the warm-up."""
    centring: float = Field(0, ge=0)
    """The weight of a penalty on shifting the colour of whole regions, which stalls training."""
    leak: Fraction = 0
    """The share of its gradient that a clipped pixel keeps, when that leads back into the ball."""
    edge_init: bool = False
    """Whether the first filters start with no response to flat colour."""

    # When it stops.
    held_out: Count = 200
    """Photos kept out of training to draw the learning curve; at most a fifth of them."""
    checks: Count = 40
    """Points on that curve."""
    patience: int = Field(5, ge=0)
    """Stop once this many checks in a row gain under a point, beyond 50%. With 0, never."""

    def groups(self, targets: Sequence[int]) -> list[tuple[int, ...]]:
        """The targets of each generator."""
        return [tuple(sorted(targets))] if self.conditional else [(t,) for t in targets]

    def network(self, classes: int) -> Network:
        condition = classes if self.conditional else 0
        network = Network(self.width, self.blocks, self.dropout, self.padding, condition)
        if self.edge_init:
            filters = network.get_parameter("block1.1.weight").data[:, :3]
            filters -= filters.mean(dim=(2, 3), keepdim=True)
        return network

    def optimiser_for(self, network: Network) -> torch.optim.Optimizer:
        if self.optimiser == "adam":
            return torch.optim.Adam(network.parameters(), self.lr, betas=(0.5, 0.999))
        # timm's Muon leaves biases, norms and the three-channel last layer to Adam.
        return Muon(
            network.parameters(),
            self.lr,
            momentum=0.9,
            nesterov=True,
            adjust_lr_fn="original",
            normalize_spatial=False,
            fallback_lr_scale=0.075,
            betas=(0.9, 0.999),
        )

    def batch_at(self, progress: float) -> tuple[int, int]:
        """How many crops a step takes, and their side."""
        warming = progress < self.warmup
        return (4 * self.batch, self.crop // 2) if warming else (self.batch, self.crop)

    def pace_at(self, progress: float) -> float:
        return min(1, (1 - progress) / (1 - self.warmup)) if self.decay else 1

    @property
    def cost(self) -> float:
        """Roughly, the network's time beside ResNet-50's."""
        return float(13 * (self.width / 64) ** 1.5)

    def work_at(self, progress: float) -> float:
        """The pixels seen by then, counted in 224 px images."""
        share = progress - 0.75 * min(progress, self.warmup)
        return share * self.budget * (self.crop / 224) ** 2
