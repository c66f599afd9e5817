"""An attack that is ready to run: its generators and its surrogate are loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from benchmark.attack.budget import accept, batch_of, craft
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import load_generator
from benchmark.attack.interface import Attack, SteppedAttack
from benchmark.models.classifier import Classifier
from benchmark.models.hardware import Hardware
from benchmark.runner.method import Method
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.subject import Subject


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
        method: Method,
        surrogate: Subject | None,
        generators: Sequence[GeneratorFile],
        hardware: Hardware,
    ) -> "Crafter":
        """Each row has a surrogate to itself, since an attack may leave hooks behind."""
        attack = method.attack
        if isinstance(attack, GenerativeAttack):
            attack = attack.using([load_generator(g.path, attack, hardware) for g in generators])
        if surrogate is None or (
            method.is_ours and attack.targeted and attack.gradient_passes() == 0
        ):
            return cls(attack, Classifier(nn.Identity()), hardware)
        return cls(attack, surrogate.surrogate(hardware, attack), hardware)

    def craft(
        self,
        pixels: Tensor,
        labels: Tensor,
        targets: Tensor,
        eps: int,
        seed: int,
        earlier: Sequence[int] = (),
    ) -> Iterator[Tensor]:
        """8-bit images, on the device: after each `earlier` number of steps, and at the end."""
        attack, unlabelled = self.attack, bool((labels == NO_LABEL).any())
        pixels, labels, targets = map(self.hardware.send, (pixels, labels, targets))
        with self.hardware.seeded(seed):
            if unlabelled and (attack.gradient_passes() or not attack.targeted):
                # Po-Trip and the untargeted attacks need a class to push away from.
                with torch.no_grad():
                    labels = self.model(pixels / 255).argmax(1).where(labels == NO_LABEL, labels)
            if earlier and isinstance(attack, SteppedAttack):
                batch = batch_of(pixels, labels, targets, eps)
                for images in attack.snapshots(self.model, batch, [*earlier, attack.steps]):
                    yield accept(attack, images, pixels, eps)
            else:
                yield craft(attack, self.model, pixels, labels, targets, eps)
