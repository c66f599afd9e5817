"""The classifier that a defense loads."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from benchmark.defenses.pixels import resize, to_pixels
from benchmark.models.classifier import Classifier


class Defended(Classifier):
    """Resizes images and rounds them to 8 bits, then calls `score`, which uses the `parts`."""

    def __init__(self, score: Callable[[Tensor], Tensor], parts: Sequence[nn.Module]) -> None:
        super().__init__(nn.ModuleList(parts))
        self.score = score

    @classmethod
    def at_size_of(
        cls, classifiers: Sequence[Classifier], score: Callable[[Tensor], Tensor]
    ) -> "Defended":
        """Move the first classifier's resizing in front of the defense."""
        defended = cls(score, classifiers)
        defended.zoom, defended.side = classifiers[0].zoom, classifiers[0].side
        for classifier in classifiers:
            classifier.zoom = 1
        return defended

    def forward(self, images: Tensor) -> Tensor:
        size = [self.side or round(length * self.zoom) for length in images.shape[-2:]]
        return self.score(resize(to_pixels(images), size))
