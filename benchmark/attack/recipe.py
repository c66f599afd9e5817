"""How a generator is built and trained. The defaults are the LFAA paper's, where it gives any."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from timm.optim import Muon
from torch import Tensor, nn

from benchmark.attack.fields import BatchSize, Count, Fraction, Positive, Width
from benchmark.attack.interface import Surrogate
from benchmark.attack.network import Network
from benchmark.attack.teacher import Teacher
from benchmark.attack.texture import Texture
from benchmark.errors import BenchmarkError
from benchmark.gaussian import Padding
from benchmark.settings import Settings

USUAL_SIZE, PHOTO_SIDE = 224, 256
"""At the usual crafting size, training photos are held at this side. Other sizes scale it."""
LARGEST_STEP = 256 * 64
"""Batch times width: 256 images at the paper's width."""


class Recipe(Settings):
    # The generator.
    generator: Literal["network", "texture"] = "network"
    width: Width = 64
    blocks: int = Field(6, ge=1, le=32)
    dropout: float = Field(0.5, ge=0, lt=1)
    padding: Padding = "reflect"
    tile: int = Field(96, ge=8, le=1024)
    """The side of a texture."""
    conditional: bool = True
    """One generator for a group of targets, in place of one for each."""
    group: Count = 50
    """The most targets that share a generator."""

    # What it sees.
    budget: Count = 400_000
    """Training images per target."""
    batch: BatchSize = 16
    """Images a step. A texture's classes share nothing, so each of them gets as many."""
    crop: int = Field(USUAL_SIZE, ge=64, le=PHOTO_SIDE)
    augment: bool = False
    """Random crops and flips, in place of the centre crop."""
    warmup: float = Field(0, ge=0, lt=1)
    """The share of the budget spent first on crops of half the side, four times as many a step."""
    affine: bool | Literal["late"] = False
    """Whether the surrogate sees each crafted image zoomed and turned at random. With `late`, that
    grows in over the middle half of training, once a pattern has formed."""

    # How it learns.
    loss: Literal["ce", "logit", "margin", "half-margin"] = "ce"
    optimiser: Literal["adam", "adamw", "muon"] = "adam"
    lr: Positive = 5e-4
    decay: bool | Literal["cosine"] = False
    """Whether the learning rate, and `centring`, fall to zero from the end of the warm-up."""
    centring: float = Field(0, ge=0)
    """The weight of a penalty on shifting the colour of whole regions, which stalls training."""
    leak: Fraction | Literal["through"] = 0.0
    """The share of its gradient that a clipped pixel keeps, when that leads back into the ball.
    With `through`, it keeps all of it, wherever it leads."""
    edge_init: bool = False
    """Whether the first filters start with no response to flat colour."""

    # When it stops.
    held_out: Count = 200
    """Photos kept out of training to draw the learning curve; at most a fifth of them."""
    checks: Count = 40
    """Points on that curve."""
    patience: int = Field(5, ge=0)
    """Stop once this many checks in a row gain under a point, beyond 50%. With 0, never."""

    @model_validator(mode="after")
    def _refuse_huge_steps(self) -> Self:
        if self.generator == "network" and self.batch * self.width > LARGEST_STEP:
            raise BenchmarkError(
                f"A batch of {self.batch} at width {self.width} fits in no machine's memory. "
                f"The limit of batch × width is {LARGEST_STEP:,}."
            )
        return self

    def network(self, classes: int, targets: Sequence[int]) -> nn.Module:
        """A new generator: a module from images and targets to patterns in [-1, 1]."""
        if self.generator == "texture":
            return Texture(targets, self.tile)
        condition = classes if self.conditional else 0
        network = Network(self.width, self.blocks, self.dropout, self.padding, condition)
        if self.edge_init:
            filters = network.get_parameter("block1.1.weight").data[:, :3]
            filters -= filters.mean(dim=(2, 3), keepdim=True)
        return network

    def optimiser_for(self, network: nn.Module) -> torch.optim.Optimizer:
        if self.optimiser != "muon":
            decay = 0.02 if self.optimiser == "adamw" else 0
            return torch.optim.AdamW(network.parameters(), self.lr, (0.5, 0.999), 1e-8, decay)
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

    def teacher(self, surrogate: Surrogate, crops: Callable[[int], Tensor]) -> Teacher:
        """`crops` gives any number of clean training images."""
        return Teacher(surrogate, self.affine, self.budget)

    def batch_at(self, progress: float) -> tuple[int, int]:
        """How many crops a step takes, and their side."""
        warming = progress < self.warmup
        return (4 * self.batch, self.crop // 2) if warming else (self.batch, self.crop)

    def pace_at(self, progress: float) -> float:
        left = min(1, (1 - progress) / (1 - self.warmup)) if self.decay else 1
        return math.sin(left * math.pi / 2) ** 2 if self.decay == "cosine" else left

    @property
    def cost(self) -> float:
        """Roughly, the generator's time beside ResNet-50's."""
        return 0.2 if self.generator == "texture" else float(13 * (self.width / 64) ** 1.5)

    def work_at(self, progress: float) -> float:
        """The pixels seen by then, counted in whole images."""
        share = progress - 0.75 * min(progress, self.warmup)
        return share * self.budget * (self.crop / USUAL_SIZE) ** 2
