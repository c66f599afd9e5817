"""A defense together with the networks behind it, as one classifier."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from benchmark.defenses.pixels import resize, to_pixels
from benchmark.models.classifier import Classifier


class Defended(Classifier):
    """Rounds images to 8 bits, resizes them, and returns the logits that `score` gives them."""

    def __init__(self, score: Callable[[Tensor], Tensor], networks: Sequence[nn.Module]) -> None:
        """`networks` are those that `score` calls. Holding them lets `.to(device)` move them."""
        super().__init__(nn.ModuleList(networks))
        self.score = score

    @classmethod
    def at_size_of(
        cls, classifiers: Sequence[Classifier], score: Callable[[Tensor], Tensor]
    ) -> "Defended":
        """Resize images for the first classifier before the defense, and not again after it."""
        defended = cls(score, classifiers)
        defended.zoom, defended.side = classifiers[0].zoom, classifiers[0].side
        for classifier in classifiers:
            classifier.zoom = 1
        return defended

    def forward(self, images: Tensor) -> Tensor:
        size = [self.side or round(length * self.zoom) for length in images.shape[-2:]]
        return self.score(resize(to_pixels(images), size))
