from collections.abc import Iterator, Sequence
from contextlib import closing

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from baselines.iterative.diversity import enlarge_and_pad
from baselines.iterative.logits import Logits
from benchmark.attack.fields import Fraction
from benchmark.attack.interface import Batch, Surrogate
from benchmark.attack.mixup import FeatureMixup

DOWNSCALE = 4
"""A layer is deep if it is at most a quarter as wide as the image."""


class CFM(Logits):
    """Logits, with the features of other, clean images mixed into random deep layers.

    Byun et al., Introducing Competition to Boost the Transferability of Targeted Adversarial
    Examples through Clean Feature Mixup, CVPR 2023. https://arxiv.org/abs/2305.14846
    """

    title = "CFM"

    steps: int = Field(300, ge=2, le=100_000)
    """The pass that stores the clean features is one of them."""
    normalise: bool = True
    diversity: Fraction = 1
    chance: Fraction = 0.1
    """The probability that a layer is mixed in a step."""
    most_mixed: Fraction = 0.75
    """The largest share of clean features in a mix."""
    group: int = Field(20, ge=1, le=20)
    """The number of images whose features are mixed with each other."""

    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        with closing(FeatureMixup(model, batch.images, DOWNSCALE, self.most_mixed)) as mixup:
            mixup.probability = self.chance
            yield from super().snapshots(model, batch, [count - 1 for count in steps])

    def transform(self, images: Tensor) -> Tensor:
        """Input diversity, resized back, since mixing needs features of the same shape."""
        if torch.rand(()) >= self.diversity:
            return images
        padded = enlarge_and_pad(images, self.fill, 340, self.swapped_margins)
        return F.interpolate(padded, images.shape[-2:], mode="nearest")

    def uses_hooks(self) -> bool:
        return True

    def group_size(self) -> int:
        return self.group
