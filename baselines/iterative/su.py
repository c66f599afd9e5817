from contextlib import ExitStack
from typing import cast

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn
from torchvision.transforms.v2 import RandomResizedCrop

from baselines.iterative.loop import State
from baselines.iterative.objective import AttackWithObjective
from benchmark.attack.interface import AttackError, Surrogate

AUTHORS_LAYERS = ("layer3", "denseblock3", "Mixed_6e")
"""Those of a ResNet, a DenseNet and Inception-v3."""


class SU(AttackWithObjective):
    """Logits on the image and on an enlarged crop, with one perturbation and similar features.

    Wei et al., Enhancing the Self-Universality for Transferable Targeted Attacks, CVPR 2023.
    https://arxiv.org/abs/2209.03716
    """

    title = "SU"

    area: float = Field(0.1, gt=0, le=1)
    """The share of the image that the crop covers."""
    similarity: float = Field(0.001, ge=0)
    """The weight of the cosine between the two views' features."""
    layer: str | None = Field(None, coerce_numbers_to_str=True)
    """The end of the dotted name of the layer with those features. By default, the authors'."""

    def gradient(self, state: State) -> Tensor:
        clean = state.batch.images
        crop = RandomResizedCrop(clean.shape[2:], scale=(self.area, self.area))(clean)
        perturbation = (state.images - clean).requires_grad_()
        # The cosine joins the two views, so they go through the surrogate as one batch.
        views = self.transform(torch.cat([clean + perturbation, crop + perturbation]))
        logits, features = self._logits_and_features(state.model, views)
        whole, local = (self.loss(half, state.batch) for half in logits.chunk(2))
        cosines = torch.stack([_cosine_of_halves(output) for output in features])
        loss = (whole + local) / 2 - self.similarity * cosines.mean(0)
        return torch.autograd.grad(loss.sum(), perturbation)[0]

    def _logits_and_features(self, model: Surrogate, views: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = []

        def keep(layer: nn.Module, inputs: object, output: object) -> None:
            if isinstance(output, Tensor) and len(output) == len(views):
                # A copy, because the next layer may work in place.
                features.append(output.flatten(1).to(torch.float32, copy=True))

        with ExitStack() as hooks:
            for layer in self._layers(cast(nn.Module, model)):
                hooks.enter_context(layer.register_forward_hook(keep))
            logits = model(views)
        if not features:
            raise AttackError(self._no_features)
        return logits, features

    def _layers(self, network: nn.Module) -> list[nn.Module]:
        """Several layers can have the name, as they do in an ensemble."""
        endings = tuple(f".{name}" for name in self._names)
        return [
            layer
            for name, layer in network.named_modules()
            if f".{name}".endswith(endings) and not isinstance(layer, torch.jit.ScriptModule)
        ]

    @property
    def _names(self) -> tuple[str, ...]:
        return (self.layer,) if self.layer else AUTHORS_LAYERS

    @property
    def _no_features(self) -> str:
        return (
            f"SU got no features from a layer named {' or '.join(self._names)}. Name a middle "
            "layer from the surrogate's named_modules(), as in su@layer=features.32."
        )

    def cannot_hook(self, network: nn.Module) -> str:
        return "" if self._layers(network) else self._no_features

    def passes_per_step(self) -> int:
        return 2

    def uses_hooks(self) -> bool:
        return True


def _cosine_of_halves(features: Tensor) -> Tensor:
    whole, local = features.chunk(2)
    return F.cosine_similarity(whole, local)
