from collections.abc import Iterator, Sequence
from contextlib import closing

from pydantic import Field
from torch import Tensor

from baselines.iterative.rdi import RDI
from benchmark.attack.fields import Fraction, Group
from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.attack.mixup import FeatureMixup

DOWNSCALE = 4
"""A layer is deep if it is at most a quarter as wide as the image."""


class MixupAttack(Attack):
    """The settings and hooks of clean feature mixup, for any attack that uses it."""

    chance: Fraction = 0.1
    """The probability that a layer is mixed in a pass."""
    most_mixed: Fraction = 0.75
    """The largest share of clean features in a mix."""
    group: Group = 20
    """The number of images whose features are mixed with each other."""

    def mixup(self, model: Surrogate, clean: Tensor) -> FeatureMixup:
        """Store the features of `clean`, and return the hooks that mix them in."""
        return FeatureMixup(model, clean, DOWNSCALE, self.most_mixed, self.chance).checked()

    def uses_hooks(self) -> bool:
        return True

    def group_size(self) -> int:
        return self.group


class CFM(RDI, MixupAttack):
    """Logits, with the features of other, clean images mixed into random deep layers.

    Byun et al., Introducing Competition to Boost the Transferability of Targeted Adversarial
    Examples through Clean Feature Mixup, CVPR 2023. https://arxiv.org/abs/2305.14846
    """

    title = "CFM"

    steps: int = Field(300, ge=2, le=100_000)
    """The pass that stores the clean features is one of them."""
    setup_steps = 1

    def snapshots(self, model: Surrogate, batch: Batch, steps: Sequence[int]) -> Iterator[Tensor]:
        with closing(self.mixup(model, batch.images)):
            yield from super().snapshots(
                model, batch, [count - self.setup_steps for count in steps]
            )
