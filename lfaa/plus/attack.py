from typing import Any, Self

from pydantic import model_validator
from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.generators.architecture import Architecture
from lfaa.frequency import Sigma, low_pass
from lfaa.plus.generator import RefinedTexture, image_features
from lfaa.plus.recipe import PlusRecipe

TRAINING_ONLY = {*PlusRecipe.model_fields, *Architecture.model_fields}
"""The settings that crafting doesn't read."""


class LFAAPlus(GenerativeAttack):
    """This project's own attack: LFAA's Equation 4 with a texture that a tiny network refines."""

    title = "LFAA+"
    uses_profile_recipe = False
    architectures = (RefinedTexture,)

    generator: Architecture = RefinedTexture(conditional=False)
    training: PlusRecipe = PlusRecipe(
        budget=3200,
        batch=4,
        crop=192,
        augment=True,
        affine="late",
        loss="half-margin",
        lr=0.08,
        decay="cosine",
        held_out=20,
        checks=4,
        patience=0,
    )
    k: Sigma = 8
    """The σ of the low-pass filter."""
    pretrained: bool = True
    """Whether to use a shipped generator if there is one. Those were trained for longer."""

    @model_validator(mode="before")
    @classmethod
    def _default_pretrained(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Skip the shipped generators if the user set any training option."""
        return {"pretrained": given.keys().isdisjoint(TRAINING_ONLY), **given}

    def generator_inputs(self, images: Tensor, targets: Tensor, eps: float) -> tuple[Tensor, ...]:
        low, unit = low_pass(images, self.k), eps if eps > 0 else 1
        return (images - low) / unit, targets, image_features(images, low, unit)

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return images + eps * pattern

    def uses_hooks(self) -> bool:
        return self.training.reaches_mixup

    def mismatches(self, trained: Self, shipped: bool) -> dict[str, Any]:
        if shipped and not self.pretrained:
            return {"pretrained": False}
        # The shipped generators were trained for longer than the defaults say.
        ignored = TRAINING_ONLY.difference(self.non_defaults()) if shipped else set()
        mismatches = super().mismatches(trained, shipped)
        return {k: value for k, value in mismatches.items() if k not in {"pretrained", *ignored}}
