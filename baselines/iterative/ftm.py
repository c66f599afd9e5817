from functools import partial

import torch
from torch import Tensor, nn

from baselines.iterative.cfm import CFM, DOWNSCALE
from benchmark.attack.fields import Positive
from benchmark.attack.interface import Surrogate
from benchmark.attack.mixup import FeatureMixup, Key


class FTM(CFM):
    """CFM, with a perturbation in each deep layer that learns to work against the attack.

    Liang et al., Improving Transferable Targeted Attacks with Feature Tuning Mixup, CVPR 2025.
    https://arxiv.org/abs/2411.15553
    """

    title = "FTM"

    strength: Positive = 0.01
    """The norm of a layer's perturbation, as a share of the norm of its features."""

    def mixup(self, model: Surrogate, clean: Tensor) -> FeatureMixup:
        return FeatureTuning(model, clean, self).checked()

    def takes_fast_surrogate(self) -> bool:
        # Δ belongs before each batch norm, which the fast surrogate folds into the convolution.
        return False


class FeatureTuning(FeatureMixup):
    """Adds a perturbation Δ to each deep layer. A pass that mixes a layer also updates its Δ."""

    def __init__(self, model: Surrogate, clean: Tensor, attack: FTM) -> None:
        super().__init__(model, clean, DOWNSCALE, attack.most_mixed, attack.chance)
        self.strength = attack.strength
        self.deltas: dict[Key, Tensor] = {}
        """Each is in fp32. A layer that was never picked has none, which stands for 0."""
        self.directions: dict[Key, Tensor] = {}
        """Each Δ divided by its norm, in its layer's type. It is kept, since Δ seldom changes."""

    def alter(self, key: Key, features: Tensor, picked: bool) -> Tensor:
        if not (picked or key in self.directions):
            return features
        size = self.strength * _norms(features.detach())
        if key in self.directions:
            # A subclass may need its output for its backward pass, but these two layers don't.
            in_place = type(key[0]) in (nn.Conv2d, nn.Linear)
            add = features.addcmul_ if in_place else features.addcmul
            features = add(self.directions[key], size)
        if picked:
            # The attack's own backward pass calls this, so tuning takes no pass of its own.
            features.register_hook(partial(self._raise_loss, key, size))
        return super().alter(key, features, picked)

    def _raise_loss(self, key: Key, size: Tensor, gradient: Tensor) -> None:
        """Add ∂L/∂Δ to Δ. `gradient` is that of the perturbed features."""
        if key not in self.deltas:
            self.deltas[key] = torch.zeros_like(gradient, dtype=torch.float32)
        delta = self.deltas[key]
        delta.addcmul_(gradient, size / (_norms(delta) + 1e-7))
        self.directions[key] = (delta / (_norms(delta) + 1e-7)).to(gradient.dtype)


def _norms(features: Tensor) -> Tensor:
    """Return each image's L2 norm, in a shape that broadcasts over its features."""
    norms: Tensor = torch.linalg.vector_norm(features, dim=[*range(1, features.ndim)], keepdim=True)
    return norms
