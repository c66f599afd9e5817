"""Training a generator: its batches of crops, its loss, and its success on held-out photos."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn
from torchvision.transforms import v2

from benchmark.generators.architecture import Architecture
from benchmark.models.hardware import Hardware
from benchmark.training.generator_recipe import PHOTO_SIDE, USUAL_SIZE, GeneratorRecipe
from benchmark.training.trainer import Task
from benchmark.training.views import random_crops

BATCH_NORM_BATCHES = 10


class TrainableAttack(Protocol):
    """The part of `GenerativeAttack` that training uses."""

    @property
    def generator(self) -> Architecture: ...
    @property
    def training(self) -> GeneratorRecipe: ...
    @property
    def training_loss(self) -> Callable[..., tuple[Tensor, Tensor]]: ...
    @property
    def perturb(self) -> Callable[..., Tensor]: ...
    def network(self, classes: int, targets: Sequence[int]) -> nn.Module: ...


@dataclass
class GeneratorTask(Task):
    attack: TrainableAttack
    surrogate: Callable[[Tensor], Tensor]
    classes: int
    photos: Tensor
    """8-bit and square. The first ones are held out."""
    targets: tuple[int, ...]
    eps: float
    hardware: Hardware

    def __post_init__(self) -> None:
        self.recipe, self.target_count = self.attack.training, len(self.targets)
        # On a GPU, cutting crops from photos that are already there saves a copy in each step.
        photos = self.photos.to(self.hardware.device)
        count = self.recipe.held_out_of(len(photos))
        self.held_out, self.training_photos = photos[:count], photos[count:]
        self.target_classes = torch.tensor(self.targets, device=self.hardware.device)
        self.network = self.hardware.place(self.attack.network(self.classes, self.targets))
        self.forward: Callable[..., Tensor] = self.network.__call__
        if self.recipe.compile:
            self.forward = torch.compile(self.forward, dynamic=False)
        crops = partial(self._crops, side=self.recipe.crop)
        self.curriculum = self.recipe.curriculum(self.surrogate, crops)

    def backward(self, seen: int, lr_scale: float | Tensor) -> Tensor:
        progress, seen = self._progress(seen), seen // self.target_count
        count, side = self.recipe.batch_at(progress)
        generator = self.hardware.autocast()(self.forward)
        model = partial(self.curriculum.logits, seen=seen)
        losses = []
        for targets in self._target_batches(count):
            images = self.curriculum.inputs(self._crops(len(targets), side), seen)
            loss, penalty = self.attack.training_loss(generator, model, images, targets, self.eps)
            total = loss.sum()
            if self.recipe.centring:
                total = total + lr_scale * self.recipe.centring * len(targets) * penalty
            torch.autograd.backward(total / count)
            losses.append(loss.detach())
        return torch.cat(losses)

    def graph_key(self, seen: int) -> Hashable:
        strength = self.curriculum.affine_strength(seen // self.target_count)
        return self.recipe.batch_at(self._progress(seen)), strength

    def evaluate(self, seen: int) -> dict[int, float]:
        if not self.recipe.decay:
            self.update_batch_norm(seen)
        self.network.eval()
        success = {target: self._held_out_success(target) for target in self.targets}
        self.network.train()
        return success

    def update_batch_norm(self, seen: int) -> None:
        """Recompute batch norm's statistics.

        At a constant learning rate, its running averages lag the weights so much that a generator
        which works in training mode can fail completely in eval mode.
        """
        count, side = self.recipe.batch_at(self._progress(seen))

        def run_batch(_: int) -> None:
            targets = self._random_targets(count)
            self._perturb(self._crops(count, side), targets)

        wrapper = nn.ModuleList([self.network])  # `update_bn` passes a module only one argument.
        wrapper.forward = run_batch
        update_bn(range(BATCH_NORM_BATCHES), wrapper)

    def _target_batches(self, count: int) -> Sequence[Tensor]:
        """Return one step's targets, in parts that fit in memory."""
        if not self.attack.generator.separate_weights:
            return [self._random_targets(count)]
        size = self.hardware.training_batch
        if size >= self.target_count:  # Then each part can hold every target equally often.
            size -= size % self.target_count
        return list(self.target_classes.repeat(count).split(size))

    def _random_targets(self, count: int) -> Tensor:
        return self.target_classes[self._random_integers(self.target_count, count)]

    def _crops(self, count: int, side: int) -> Tensor:
        photos, side = self.training_photos, self._scaled(side)
        chosen = self._random_integers(len(photos), count)
        if self.recipe.augment:
            return random_crops(photos, chosen, side) / 255
        centres: Tensor = v2.CenterCrop(side)(photos)
        return centres[chosen] / 255

    def _random_integers(self, limit: int, count: int) -> Tensor:
        return torch.randint(limit, (count,), device=self.hardware.device)

    def _held_out_success(self, target: int) -> float:
        hits = 0
        centres = v2.CenterCrop(self._scaled(USUAL_SIZE))(self.held_out)
        for pixels in centres.split(self.hardware.training_batch):
            targets = torch.full((len(pixels),), target, device=pixels.device)
            logits = self.surrogate(self._perturb(pixels / 255, targets))
            hits += int((logits.argmax(1) == target).sum())
        return round(100 * hits / len(self.held_out), 1)

    def _perturb(self, images: Tensor, targets: Tensor) -> Tensor:
        generator = self.hardware.autocast()(self.network.__call__)
        return self.attack.perturb(generator, images, targets, self.eps)

    def _progress(self, seen: int) -> float:
        return min(1, seen / (self.recipe.budget * self.target_count))

    def _scaled(self, side: int) -> int:
        return round(side * self.photos.shape[-1] / PHOTO_SIDE)
