"""LFAA+'s training. It starts easy, since a texture may never form under strong augmentation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.attack.fields import Fraction
from benchmark.attack.interface import Surrogate
from benchmark.attack.mixup import FeatureMixup
from benchmark.training.curriculum import ZOOMS, Curriculum
from benchmark.training.generator_recipe import GeneratorRecipe
from lfaa.plus.generator import RefinedTextureGenerator

FADE_ENDS, MIXUP_STARTS, FULL_STRENGTH = 4000, 6000, 12_000
"""The stages of training, in images for each target."""
EARLY_CROP = 5 / 6
"""Until the mixup starts, crops have this share of their side."""
WIDEST_ZOOMS = 0.6, 1.7


class PlusRecipe(GeneratorRecipe):
    fade: Fraction = 0.85
    """How much of their contrast the first training photos lose."""
    mixup: Fraction = 0.08
    """The final probability that a deep layer of the surrogate is mixed with clean features."""
    normalise: bool = False
    """Whether the gradient of each image is scaled to unit length, so that all count equally."""

    @property
    def reaches_mixup(self) -> bool:
        return self.mixup > 0 and self.budget > MIXUP_STARTS

    def build_optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        generator = cast(RefinedTextureGenerator, network)
        texture = {"lr": self.lr, "betas": (0.5, 0.999), "weight_decay": 0.15}
        refiner = {"lr": self.lr * 3 / 80, "weight_decay": 0}
        return torch.optim.AdamW(
            [
                {"params": generator.texture.parameters(), **texture},
                {"params": generator.refiner.parameters(), **refiner},
            ]
        )

    def curriculum(self, surrogate: Surrogate, draw_crops: Callable[[int], Tensor]) -> Curriculum:
        mixer = None
        if self.reaches_mixup:
            mixer = FeatureMixup(surrogate, draw_crops(32), downscale=8, max_share=0.6)
        return PlusCurriculum(
            surrogate, self.affine, self.budget, self.fade, self.normalise, self.mixup, mixer
        )

    def batch_at(self, progress: float) -> tuple[int, int]:
        if round(progress * self.budget) < MIXUP_STARTS:
            return self.batch, round(self.crop * EARLY_CROP)
        return 2 * self.batch, self.crop  # Mixup makes the gradients noisier.

    def work_until(self, progress: float) -> float:
        early = min(progress, MIXUP_STARTS / self.budget)
        return super().work_until(progress - early * (1 - EARLY_CROP**2))


@dataclass
class PlusCurriculum(Curriculum):
    fade: float
    normalise: bool
    mixup: float
    mixer: FeatureMixup | None

    def inputs(self, crops: Tensor, seen: int) -> Tensor:
        """Lower the first photos' contrast, so that a faint texture already changes their class."""
        fade = self.fade * max(0, 1 - seen / min(FADE_ENDS, self.budget / 2))
        return crops.lerp(crops.mean((2, 3), keepdim=True), fade)

    def logits(self, adversarial: Tensor, seen: int) -> Tensor:
        """Return the logits under random views and feature mixup, which grow during training."""
        if self.mixer and seen >= MIXUP_STARTS:
            self.mixer.probability = _strength(seen) * self.mixup
        if self.normalise:
            adversarial.register_hook(_unit_length)
        return super().logits(adversarial, seen)

    def zooms(self, seen: int) -> tuple[float, float]:
        ends = zip(ZOOMS, WIDEST_ZOOMS, strict=True)
        low, high = (first + _strength(seen) * (last - first) for first, last in ends)
        return low, high


def _unit_length(gradients: Tensor) -> Tensor:
    return F.normalize(gradients.flatten(1)).view_as(gradients)


def _strength(seen: int) -> float:
    return min(1, seen / FULL_STRENGTH)
