from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, cast

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from benchmark.attack.fields import BatchSize, Count, Fraction, Positive, Width
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Surrogate
from benchmark.attack.recipe import PHOTO_SIDE, USUAL_SIZE
from benchmark.attack.teacher import Teacher
from lfaa.frequency import Sigma, low_pass
from lfaa.plus.course import EASY_UNTIL, Course
from lfaa.plus.painter import Painter, clues

EASY_CROP = 5 / 6
EFFORT = ("budget", "affine", "conditional", "held_out", "checks")
"""Settings in which a shipped generator may differ, so long as the user has left them alone."""


class LFAAPlus(GenerativeAttack):
    """Ours, not the paper's: Equation 4 with a texture, which a tiny network fits to the image."""

    title = "LFAA+"
    has_own_recipe = True
    fixed = ("smooth", "optimiser", "blocks", "dropout", "padding", "edge_init", "warmup")

    k: Sigma = 8
    reach: Positive = 3
    """The range of the texture, in units of ε."""
    high_pass: bool = True
    """Whether the texture loses its own low frequencies, which pin whole regions to the budget."""
    refine: bool = True
    """Whether the network is there."""
    fade: Fraction = 0.85
    """How much of their contrast the first training photos lose."""
    mixup: Fraction = 0.08
    """The chance, once the easy lessons are over, that a deep layer of the surrogate is mixed."""
    pretrained: bool = True
    """Whether a shipped generator, which has trained for longer, may serve."""

    generator: Literal["texture"] = "texture"
    width: Width = 16
    tile: int = Field(112, ge=8, le=1024)
    conditional: bool = False
    budget: Count = 3200
    batch: BatchSize = 4
    crop: int = Field(192, ge=64, le=PHOTO_SIDE)
    augment: bool = True
    affine: bool | Literal["late"] = "late"
    loss: Literal["ce", "logit", "margin", "half-margin"] = "half-margin"
    lr: Positive = 0.08
    decay: bool | Literal["cosine"] = "cosine"
    held_out: Count = 20
    checks: Count = 4
    patience: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _train_as_asked(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Whoever names an effort, even the default one, wants a generator trained with it."""
        return {"pretrained": given.keys().isdisjoint(EFFORT), **given}

    def propose(self, generator: Generator, images: Tensor, targets: Tensor, eps: float) -> Tensor:
        low = low_pass(images, self.k)
        detail = (images - low) / (eps or 1)
        pattern = generator(detail, targets, clues(images, low, eps or 1))
        return self.compose(images, pattern, eps)

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return images + eps * pattern

    def network(self, classes: int, targets: Sequence[int]) -> nn.Module:
        return Painter(targets, self.tile, self.reach, self.high_pass, self.width * self.refine)

    def optimiser_for(self, network: nn.Module) -> torch.optim.Optimizer:
        painter = cast(Painter, network)
        texture = {"lr": self.lr, "betas": (0.5, 0.999), "weight_decay": 0.15}
        refiner = {"lr": self.lr * 3 / 80, "weight_decay": 0}
        return torch.optim.AdamW(
            [
                {"params": painter.texture.parameters(), **texture},
                {"params": painter.refiner.parameters(), **refiner},
            ]
        )

    def teacher(self, surrogate: Surrogate, crops: Callable[[int], Tensor]) -> Teacher:
        mixup = self.mixup if self.looks_inside() else 0
        return Course(surrogate, self.affine, self.budget, crops, self.fade, mixup)

    def looks_inside(self) -> bool:
        """A course that ends before the mixing starts can have the faster, fused surrogate."""
        return self.mixup > 0 and self.budget > EASY_UNTIL

    def batch_at(self, progress: float) -> tuple[int, int]:
        """Easy lessons are quick ones. Hard ones give noisier gradients, so need more images."""
        if round(progress * self.budget) < EASY_UNTIL:
            return self.batch, round(self.crop * EASY_CROP)
        return 2 * self.batch, self.crop

    def work_at(self, progress: float) -> float:
        seen = progress * self.budget
        saved = min(seen, EASY_UNTIL) * (1 - EASY_CROP**2)
        return (seen - saved) * (self.crop / USUAL_SIZE) ** 2

    def misfits(self, trained: Self, shipped: bool) -> list[str]:
        if shipped and not self.pretrained:
            return ["pretrained=False"]
        fields = type(self).model_fields
        free = [name for name in EFFORT if getattr(self, name) == fields[name].default]
        same = {name: getattr(self, name) for name in (*free, "pretrained")}
        return super().misfits(trained.model_copy(update=same), shipped)

    @property
    def cost(self) -> float:
        return 0.4
