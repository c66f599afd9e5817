"""An attack that is ready to run: its generators and its surrogate are loaded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from benchmark.attack.budget import accept, batch_of, craft
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.models.classifier import Classifier
from benchmark.models.hardware import Hardware
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.resolved_model import ResolvedModel


class GeneratorFile(NamedTuple):
    path: Path
    """It exists by the time that crafting starts."""
    key: str
    targets: tuple[int, ...]


@dataclass(frozen=True)
class Crafter:
    attack: Attack
    model: Classifier
    hardware: Hardware

    @classmethod
    def load(
        cls,
        attack: Attack,
        surrogate: ResolvedModel | None,
        files: Sequence[GeneratorFile],
        hardware: Hardware,
    ) -> Self:
        """Each attack gets its own copy of the surrogate, since it may leave hooks in it."""
        if isinstance(attack, GenerativeAttack):
            attack = attack.using([Generator.load(f.path, attack.network, hardware) for f in files])
        # The built-in targeted attacks that take no gradient never call the surrogate.
        is_targeted = attack.goals == ("targeted",)
        if not surrogate or (attack.is_built_in() and is_targeted and not attack.gradient_passes()):
            return cls(attack, Classifier(nn.Identity()), hardware)
        return cls(attack, surrogate.surrogate(hardware, attack), hardware)

    def craft(
        self,
        pixels: Tensor,
        labels: Tensor,
        targets: Tensor | None,
        eps: int,
        seed: int,
        earlier_steps: Sequence[int] = (),
    ) -> Iterator[Callable[[], Tensor]]:
        """After each of `earlier_steps` and at the end, yield a function that returns the images.

        They are 8-bit and on the device. Checking a snapshot waits for it, so is done on demand.
        """
        attack = self.attack
        predicts_labels = attack.needs_surrogate and bool((labels == NO_LABEL).any())
        pixels, labels = self.hardware.send(pixels), self.hardware.send(labels)
        targets = None if targets is None else self.hardware.send(targets)
        with self.hardware.seeded(seed):
            if predicts_labels and (targets is None or attack.gradient_passes()):
                # Untargeted attacks and Po-Trip move away from the label. Use the prediction.
                with torch.no_grad():
                    labels = self.model(pixels / 255).argmax(1).where(labels == NO_LABEL, labels)
            if earlier_steps and isinstance(attack, SteppedAttack):
                batch = batch_of(pixels, labels, targets, eps)
                for images in attack.snapshots(self.model, batch, [*earlier_steps, attack.steps]):
                    yield partial(accept, attack, images, pixels, eps)
            else:
                crafted = craft(attack, self.model, pixels, labels, targets, eps)
                yield lambda: crafted
