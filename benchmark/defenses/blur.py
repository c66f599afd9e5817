import math
from collections.abc import Sequence

from pydantic import Field
from torchvision.transforms.v2.functional import gaussian_blur

from benchmark.defenses.defended import Defended
from benchmark.defenses.defense import Defense
from benchmark.models.classifier import Classifier
from benchmark.settings import Settings


class BlurSettings(Settings):
    sigma: float = Field(1.0, gt=0, le=7)
    """In pixels of the crafted image."""


class Blur(Defense[BlurSettings]):
    """A Gaussian blur: a baseline for the other front ends."""

    kind, title, schema = "blur", "Blur", BlurSettings

    def defend(self, classifiers: Sequence[Classifier]) -> Defended:
        [classifier], sigma = classifiers, self.settings.sigma
        side = 2 * math.ceil(3 * sigma) + 1
        return Defended(lambda images: classifier(gaussian_blur(images, side, sigma)), classifiers)
