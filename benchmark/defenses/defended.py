"""A defense together with the networks behind it, as one classifier."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.defenses.batches import in_little_memory
from benchmark.defenses.pixels import resize, straight_through, to_pixels
from benchmark.models.classifier import Classifier

Score = Callable[[Tensor], Tensor]
"""From images in [0, 1], already rounded to 8 bits, to logits."""


class Defended(Classifier):
    """Rounds images to 8 bits, resizes them, and returns the logits that `score` gives them."""

    def __init__(self, score: Score, networks: Sequence[nn.Module]) -> None:
        """`networks` are those that `score` calls. Holding them lets `.to(device)` move them."""
        super().__init__(nn.ModuleList(networks))
        self.score = score
        self.gradient_draws = 1
        """The number of random draws over which a gradient is averaged."""
        self.rounds = True

    @classmethod
    def at_size_of(cls, classifiers: Sequence[Classifier], score: Score) -> "Defended":
        """Resize images for the first classifier before the defense, and not again after it."""
        defended = cls(score, classifiers)
        defended.zoom, defended.side = classifiers[0].zoom, classifiers[0].side
        for classifier in classifiers:
            classifier.zoom = 1
        return defended

    def skip_rounding(self) -> None:
        for module in self.modules():
            if isinstance(module, Defended):
                module.rounds = False

    def forward(self, images: Tensor) -> Tensor:
        self.count(images)
        size = self.input_size(images)
        if not self.rounds:
            return self.score(F.interpolate(images, size, mode="bilinear"))
        rounded = resize(to_pixels(images), size) / 255
        if not images.requires_grad:
            return self.score(rounded)
        images = straight_through(rounded, F.interpolate(images, size, mode="bilinear"))
        if self.gradient_draws == 1:
            return self.score(images)
        draws = [in_little_memory(self.score, images) for _ in range(self.gradient_draws)]
        return torch.stack(draws).mean(0)
