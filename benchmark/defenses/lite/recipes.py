"""How each purifier is trained: the attack that makes its pairs, and what its loss compares."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn
from torchvision.transforms.v2.functional import gaussian_blur

from benchmark.attack.budget import project
from benchmark.defenses.lite.features import early_features
from benchmark.training.muon import muon
from benchmark.training.recipe import Recipe


class PurifierRecipe(Recipe):
    default_guide: ClassVar[str]
    """The frozen classifier that it learns from."""
    uses_hooks: ClassVar[bool]

    lr: float = Field(0.02, gt=0)
    decay: bool | Literal["cosine"] = True
    held_out: int = Field(40, ge=1)
    checks: int = Field(6, ge=1)
    patience: Literal[0] = 0
    batch: int = Field(ge=1, le=1024)
    crop: float = Field(gt=0.2, le=1)
    """The side of a training image, as a share of the crafting size."""
    pixel_weight: float = Field(10, ge=0)
    """The weight of the pixels' mean absolute error in the loss."""

    pairs: int = Field(ge=1, le=10**5)
    """The number of attacked images. They are made once, with each photo in turn."""
    steps: int = Field(ge=1, le=1000)
    """The steps of that attack."""

    def build_optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        return muon(network, self.lr)

    @property
    def unguided_share(self) -> float:
        """The share of the images that come first, and are trained on without the guide."""
        return 0

    def attack_settings(self) -> dict[str, Any]:
        """Return the settings that `attack` reads. Trainings that share them share their pairs."""
        return {"steps": self.steps}

    @abstractmethod
    def attack(self, guide: nn.Module, clean: Tensor, eps: float) -> Tensor:
        """Return adversarial images."""

    @abstractmethod
    def representation(self, guide: nn.Module, images: Tensor) -> Tensor:
        """Return what must be the same for a purified image as for the clean one."""


class NRPRecipe(PurifierRecipe):
    """It needs no classes: the attack distorts early features, and the purifier restores them."""

    default_guide, uses_hooks = "vgg16", True

    budget: int = Field(48_000, ge=1, le=10**9)
    batch: int = Field(16, ge=1, le=1024)
    crop: float = Field(0.286, gt=0.2, le=1)
    pairs: int = Field(960, ge=1, le=10**5)
    steps: int = Field(5, ge=1, le=1000)

    def attack(self, guide: nn.Module, clean: Tensor, eps: float) -> Tensor:
        with torch.no_grad():
            features = early_features(guide, clean)
        # At the clean image the gradient is zero, so the attack starts at a corner of the ε-ball.
        images = project(clean + eps * torch.randn_like(clean).sign(), clean, eps)
        for _ in range(self.steps):
            error = early_features(guide, images.requires_grad_()) - features
            (gradient,) = torch.autograd.grad(error.square().sum(), images)
            images = project(images.detach() + 4 * eps / self.steps * gradient.sign(), clean, eps)
        return images

    def representation(self, guide: nn.Module, images: Tensor) -> Tensor:
        return early_features(guide, images)


class HGDRecipe(PurifierRecipe):
    """Short untargeted attacks change the guide's logits, and the purifier restores them."""

    default_guide, uses_hooks = "inception_v3", False

    budget: int = Field(36_000, ge=1, le=10**9)
    pixel_weight: float = Field(100, ge=0)
    batch: int = Field(8, ge=1, le=1024)
    crop: float = Field(0.571, gt=0.2, le=1)
    pairs: int = Field(1920, ge=1, le=10**5)
    steps: int = Field(6, ge=1, le=1000)
    """Each batch takes a random number of steps, up to this."""
    smoothing: float = Field(2, ge=0, le=7)
    """Each batch's gradients are blurred with a random σ, up to this. HGD's authors use none."""
    warmup: float = Field(0.92, ge=0, lt=1)
    """The share of the images that come first with only the pixels' error as the loss, as crops
    of half the side, four times as many a step. The logits alone teach too slowly for a CPU."""

    @property
    def unguided_share(self) -> float:
        return self.warmup

    def attack_settings(self) -> dict[str, Any]:
        return super().attack_settings() | {"smoothing": self.smoothing}

    def attack(self, guide: nn.Module, clean: Tensor, eps: float) -> Tensor:
        steps = int(torch.randint(1, self.steps + 1, ()))
        sigma = self.smoothing * float(torch.rand(()))
        with torch.no_grad():
            predicted = guide(clean).argmax(1)
        images = clean.clone()
        for _ in range(steps):
            loss = F.cross_entropy(guide(images.requires_grad_()), predicted, reduction="sum")
            (gradient,) = torch.autograd.grad(loss, images)
            if sigma > 0.1:
                gradient = gaussian_blur(gradient, 2 * round(3 * self.smoothing) + 1, sigma)
            images = project(images.detach() + eps / steps**0.5 * gradient.sign(), clean, eps)
        return images

    def representation(self, guide: nn.Module, images: Tensor) -> Tensor:
        logits: Tensor = guide(images)
        return logits
