"""The one training loop. A step depends only on the seed and its place, so a run can resume."""

import io
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.transforms.v2.functional import center_crop

from benchmark.attack.budget import project
from benchmark.attack.card import Check
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Surrogate
from benchmark.attack.losses import LOSSES
from benchmark.attack.recipe import PHOTO_SIDE, USUAL_SIZE
from benchmark.attack.views import random_crop
from benchmark.errors import BenchmarkError, Damaged
from benchmark.files import seed_of, write_atomically
from benchmark.models.checkpoint import load_zip
from benchmark.models.hardware import Hardware
from benchmark.plugins import refuse_late_edits

REGION_SIDE = 16
SAVE_EVERY_SECONDS = 60
SETTLING_BATCHES = 10
"""This leaves batch norm's momentum at its usual 1/10."""


@dataclass
class Trainer:
    attack: GenerativeAttack
    surrogate: Surrogate
    classes: int
    photos: Tensor
    """8-bit and square. The first of them are held out."""
    targets: tuple[int, ...]
    eps: float
    seed: int
    hardware: Hardware

    seen: int = 0
    """Images so far, over all the targets."""
    seconds: float = 0
    curve: list[Check] = field(default_factory=list)

    def __post_init__(self) -> None:
        kept = max(1, min(self.attack.held_out, len(self.photos) // 5))
        self.held_out, self.pool = self.photos[:kept], self.photos[kept:]
        self.budget = self.attack.budget * len(self.targets)
        with self.hardware.seeded(self.seed):
            self.network = self.hardware.place(self.attack.network(self.classes, self.targets))
            self.teacher = self.attack.teacher(
                self.surrogate, lambda count: self._crops(count, self.attack.crop)
            )
        self.generator = Generator(self.network, self.targets, self.hardware)
        self.optimiser = self.attack.optimiser_for(self.network)
        self.rates = [group["lr"] for group in self.optimiser.param_groups]
        self.losses = torch.zeros(2, device=self.hardware.device)  # Sum and count since a check.

    @property
    def progress(self) -> float:
        return min(1, self.seen / self.budget)

    def run(self, checkpoint: Path) -> Iterator[Check | None]:
        """Train to the end. Yields after every step, with the check that it led to, if any."""
        saved = self.seconds
        while self.seen < self.budget and not levelled_off(self.curve, self.attack.patience):
            started, checks_before = time.perf_counter(), int(self.progress * self.attack.checks)
            with self.hardware.seeded(seed_of(self.seed, self.seen)), self.hardware.unordered():
                self.step()
            check = (
                self._check() if int(self.progress * self.attack.checks) > checks_before else None
            )
            self.seconds += time.perf_counter() - started
            if check or self.seconds - saved > SAVE_EVERY_SECONDS:
                self._save(checkpoint)
                saved = self.seconds
            yield check

    def restore(self, checkpoint: Path) -> None:
        try:
            state = load_zip(checkpoint)
        except Exception as error:  # Damage can surface as almost any exception.
            raise Damaged(checkpoint) from error
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.seen, self.seconds, losses = state["progress"]
        self.losses.copy_(losses)
        self.curve = [Check(**check) for check in state["curve"]]

    def step(self) -> None:
        pace = self.attack.pace_at(self.progress)
        count, side = self.attack.batch_at(self.progress)
        if self.attack.generator == "texture":
            # With no batch norm, a step can be taken in parts: whole rounds, if they fit in memory.
            room = self.hardware.training_batch
            targets = torch.tensor(self.targets).repeat(count)
            parts = targets.split(room - room % len(self.targets) or room)
        else:
            parts = (targets := self._some_targets(count),)
        self.optimiser.zero_grad()
        for part in parts:
            self._backpropagate(self._crops(len(part), side), self.hardware.send(part), pace, count)
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = pace * rate
        self.optimiser.step()
        self.seen += len(targets)

    def _backpropagate(self, crops: Tensor, targets: Tensor, pace: float, count: int) -> None:
        attack, seen = self.attack, self.seen // len(self.targets)
        images = self.teacher.show(crops, seen)
        proposal = attack.propose(self.generator, images, targets, self.eps)
        adversarial = leaky_project(proposal, images, self.eps, attack.leak)
        loss = LOSSES[attack.loss](self.teacher.judge(adversarial, seen), targets).sum()
        self.losses[0] += loss.detach()
        self.losses[1] += len(images)
        if attack.centring:
            shift = _colour_shift(proposal - images, self.eps)
            loss = loss + pace * attack.centring * len(images) * shift
        torch.autograd.backward(loss / count)

    def _crops(self, count: int, side: int) -> Tensor:
        crop = random_crop if self.attack.augment else center_crop
        chosen = torch.randint(len(self.pool), (count,)).tolist()
        crops = torch.stack([crop(self.pool[index], self._scaled(side)) for index in chosen])
        return self.hardware.send(crops) / 255

    def _some_targets(self, count: int) -> Tensor:
        return torch.tensor(self.targets)[torch.randint(len(self.targets), (count,))]

    def _scaled(self, side: int) -> int:
        return round(side * self.photos.shape[-1] / PHOTO_SIDE)

    @torch.no_grad()
    def _check(self) -> Check:
        loss = (self.losses[0] / self.losses[1]).item()
        if not math.isfinite(loss):
            raise BenchmarkError(f"Training diverged by image {self.seen:,}. Lower training.lr.")
        self.losses.zero_()
        if not self.attack.decay:
            self.settle_norms()
        self.network.eval()
        success = {target: self._held_out_success(target) for target in self.targets}
        self.network.train()
        seen = self.seen // len(self.targets)
        self.curve.append(Check(seen=seen, loss=round(loss, 3), success=success))
        return self.curve[-1]

    @torch.no_grad()
    def settle_norms(self) -> None:
        """Measure batch norm's statistics afresh.

        At a constant learning rate its running averages lag the weights, by enough to take a
        generator that works in training to no success at all in use.
        """
        norms = [layer for layer in self.network.modules() if isinstance(layer, nn.BatchNorm2d)]
        with self.hardware.seeded(self.seed):
            for turn in range(1, SETTLING_BATCHES + 1 if norms else 0):
                for norm in norms:
                    norm.momentum = 1 / turn
                count, side = self.attack.batch_at(self.progress)
                targets = self.hardware.send(self._some_targets(count))
                self.attack.propose(self.generator, self._crops(count, side), targets, self.eps)

    def _held_out_success(self, target: int) -> float:
        hits = 0
        whole = center_crop(self.held_out, [self._scaled(USUAL_SIZE)])
        for pixels in whole.split(self.hardware.training_batch):
            images = pixels.to(self.hardware.device) / 255
            targets = torch.full((len(images),), target, device=images.device)
            proposal = self.attack.propose(self.generator, images, targets, self.eps)
            logits = self.surrogate(project(proposal, images, self.eps))
            hits += int((logits.argmax(1) == target).sum())
        return round(100 * hits / len(self.held_out), 1)

    def _save(self, checkpoint: Path) -> None:
        state = {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "progress": (self.seen, self.seconds, self.losses),
            "curve": [check.model_dump() for check in self.curve],
        }
        refuse_late_edits()
        torch.save(state, buffer := io.BytesIO())
        write_atomically(checkpoint, buffer.getvalue())


def leaky_project(proposal: Tensor, clean: Tensor, eps: float, leak: float | str) -> Tensor:
    """`project`, but a clipped pixel keeps `leak` of any gradient that would bring it back."""
    projected = project(proposal.detach(), clean, eps)
    result = projected + (proposal - proposal.detach())
    if isinstance(leak, str):
        return result
    excess = proposal.detach() - projected
    result.register_hook(
        lambda gradient: gradient.where(excess == 0, leak * gradient * (gradient * excess > 0))
    )
    return result


def levelled_off(curve: list[Check], patience: int) -> bool:
    """Generators start with a long flat stretch, so a plateau counts only above 50%."""
    rates = [check.mean_success for check in curve]
    if not 0 < patience < len(rates):
        return False
    before, since = max(rates[:-patience]), max(rates[-patience:])
    return before > 50 and since < before + 1


def _colour_shift(change: Tensor, eps: float) -> Tensor:
    """How far whole regions move. Pinned to one side of the ball, they can't learn a texture."""
    shift = F.avg_pool2d(change, min(REGION_SIDE, change.shape[-1])) / eps
    return F.smooth_l1_loss(shift, torch.zeros_like(shift))
