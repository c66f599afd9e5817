"""The one training loop. A step depends only on the seed and its place, so a run can resume."""

import io
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms.v2.functional import center_crop

from benchmark.attack.budget import project
from benchmark.attack.card import Check
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Surrogate
from benchmark.attack.losses import LOSSES
from benchmark.errors import BenchmarkError
from benchmark.files import seed_of, write_atomically
from benchmark.models.hardware import Hardware

HELD_OUT_SIDE = 224
REGION_SIDE = 16
SAVE_EVERY_SECONDS = 60


@dataclass
class Trainer:
    attack: GenerativeAttack
    surrogate: Surrogate
    classes: int
    photos: Tensor
    """8-bit, at `PHOTO_SIDE`. The first of them are held out."""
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
            self.network = self.hardware.place(self.attack.network(self.classes))
        self.generator = Generator(self.network, self.targets, self.hardware)
        self.optimiser = self.attack.optimiser_for(self.network)
        self.losses = torch.zeros(2, device=self.hardware.device)  # Sum and count since a check.

    @property
    def progress(self) -> float:
        return min(1, self.seen / self.budget)

    def run(self, checkpoint: Path) -> Iterator[Check | None]:
        """Train to the end. Yields after every step, with the check that it led to, if any."""
        saved = self.seconds
        while self.seen < self.budget and not levelled_off(self.curve, self.attack.patience):
            started, checks_before = time.perf_counter(), int(self.progress * self.attack.checks)
            with self.hardware.seeded(seed_of(self.seed, self.seen)):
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
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.seen, self.seconds, losses = state["progress"]
        self.losses.copy_(losses)
        self.curve = [Check(**check) for check in state["curve"]]

    def step(self) -> None:
        attack, pace = self.attack, self.attack.pace_at(self.progress)
        images, targets = self._sample(*attack.batch_at(self.progress))
        proposal = attack.propose(self.generator, images, targets, self.eps)
        adversarial = leaky_project(proposal, images, self.eps, attack.leak)
        loss = LOSSES[attack.loss](self.surrogate(adversarial), targets).mean()
        penalty = pace * attack.centring * _colour_shift(proposal - images, self.eps)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss + penalty)
        for group in self.optimiser.param_groups:
            group["lr"] = pace * attack.lr
        self.optimiser.step()
        self.seen += len(images)
        self.losses[0] += loss.detach()
        self.losses[1] += 1

    def _sample(self, count: int, side: int) -> tuple[Tensor, Tensor]:
        photos = self.pool[torch.randint(len(self.pool), (count,))]
        if self.attack.augment:
            crops = torch.stack([_random_view(photo, side) for photo in photos])
        else:
            crops = center_crop(photos, [side])
        targets = torch.tensor(self.targets)[torch.randint(len(self.targets), (count,))]
        return self.hardware.send(crops) / 255, self.hardware.send(targets)

    @torch.no_grad()
    def _check(self) -> Check:
        loss = (self.losses[0] / self.losses[1]).item()
        if not math.isfinite(loss):
            raise BenchmarkError(f"Training diverged by image {self.seen:,}. Lower training.lr.")
        self.losses.zero_()
        self.network.eval()
        success = {target: self._held_out_success(target) for target in self.targets}
        self.network.train()
        seen = self.seen // len(self.targets)
        self.curve.append(Check(seen=seen, loss=round(loss, 3), success=success))
        return self.curve[-1]

    def _held_out_success(self, target: int) -> float:
        hits = 0
        for pixels in center_crop(self.held_out, [HELD_OUT_SIDE]).split(self.hardware.batch):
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
        torch.save(state, buffer := io.BytesIO())
        write_atomically(checkpoint, buffer.getvalue())


def leaky_project(proposal: Tensor, clean: Tensor, eps: float, leak: float) -> Tensor:
    """`project`, but a clipped pixel keeps `leak` of any gradient that would bring it back."""
    projected = project(proposal.detach(), clean, eps)
    excess = proposal.detach() - projected
    result = projected + (proposal - proposal.detach())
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
    shift = F.avg_pool2d(change, REGION_SIDE) / eps
    return F.smooth_l1_loss(shift, torch.zeros_like(shift))


def _random_view(photo: Tensor, side: int) -> Tensor:
    top, left = torch.randint(photo.shape[-1] - side + 1, (2,)).tolist()
    crop = photo[:, top : top + side, left : left + side]
    return crop.flip(-1) if torch.rand(()) < 0.5 else crop
