from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor

from benchmark.defenses.batches import Array, in_little_memory
from benchmark.defenses.defended import Defended
from benchmark.defenses.defense import Defense
from benchmark.defenses.pixels import SIDE, sample
from benchmark.defenses.randomness import image_rngs
from benchmark.models.classifier import Classifier
from benchmark.settings import Settings

SMALLEST, CANVAS = 310, 331


class RPSettings(Settings):
    draws: Annotated[int, Field(ge=1, le=1000)] = 30


class RP(Defense[RPSettings]):
    """Random resizing and padding, with the probabilities averaged over many draws.

    Xie et al., Mitigating Adversarial Effects Through Randomization, ICLR 2018.
    https://arxiv.org/abs/1711.01991
    """

    kind, title, schema = "rp", "R&P", RPSettings
    default_backbones = ("inception_resnet_v2_ens",)
    is_random = True
    gradient_draws = 1  # Each call already averages over its draws.

    def differences(self) -> Sequence[str]:
        return ["no auxiliary head"] if self.backbones[0].name in self.default_backbones else []

    def work(self) -> float:
        return super().work() * self.settings.draws * (CANVAS / SIDE) ** 2

    def defend(self, classifiers: Sequence[Classifier]) -> Defended:
        [classifier], draws = classifiers, self.settings.draws

        def score(images: Tensor) -> Tensor:
            randoms = image_rngs(images, self.run.seed)
            views = (resize_and_pad(images, randoms) for _ in range(draws))
            logits = torch.stack([in_little_memory(classifier, view) for view in views])
            # Without centring, a loss on the target's logit would be cross-entropy.
            scores = logits.log_softmax(2).logsumexp(0)
            return scores - scores.mean(1, keepdim=True)

        return Defended.at_size_of(classifiers, score)


def resize_and_pad(images: Tensor, randoms: Sequence[Generator]) -> Tensor:
    """Flip each image at random, enlarge it, and place it at random on a grey canvas."""
    sources = zip(*(_draw(random, *images.shape[-2:]) for random in randoms), strict=True)
    rows, columns = (torch.as_tensor(np.stack(axis), device=images.device) for axis in sources)
    return sample(images, rows[:, :, None], columns[:, None, :])


def _draw(random: Generator, height: int, width: int) -> tuple[Array, Array]:
    """Return, for each row and each column of the canvas, its source in the image."""
    mirrored, enlarged = random.random() < 0.5, int(random.integers(SMALLEST, CANVAS))

    def place(length: int) -> Array:
        inner, outer = (round(length * side / SIDE) for side in (enlarged, CANVAS))
        margin = random.integers(outer - inner, endpoint=True)
        return (np.arange(outer) - margin) * length // inner

    rows, columns = place(height), place(width)
    return rows, width - 1 - columns if mirrored else columns
