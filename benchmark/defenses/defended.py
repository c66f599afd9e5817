"""The classifier that a defense loads."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from benchmark.defenses.pixels import resize, to_pixels
from benchmark.models.classifier import Classifier


class Defended(Classifier):
    """Rounds and resizes images to 8-bit pixels, which `score` shows to `parts` as it likes."""

    def __init__(self, score: Callable[[Tensor], Tensor], parts: Sequence[nn.Module]) -> None:
        super().__init__(nn.ModuleList(parts))
        self.score = score

    @classmethod
    def at_size_of(
        cls, classifiers: Sequence[Classifier], score: Callable[[Tensor], Tensor]
    ) -> "Defended":
        """Takes over the first classifier's resizing, so that it comes before the defense."""
        defended = cls(score, classifiers)
        defended.zoom, defended.side = classifiers[0].zoom, classifiers[0].side
        for classifier in classifiers:
            classifier.zoom = 1
        return defended

    def forward(self, images: Tensor) -> Tensor:
        size = [self.side or round(length * self.zoom) for length in images.shape[-2:]]
        return self.score(resize(to_pixels(images), size))
