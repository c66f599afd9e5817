"""Recovering logits from a model that returns probabilities or log-probabilities."""

import torch
from torch import Tensor, nn

from benchmark.models.examination.recorder import Recorder

LOWEST_LOGIT = -1000.0
"""The logit used for a probability of exactly 0."""


class AsLogits(nn.Module):
    """Returns the input of the network's final softmax or sigmoid, or else the logarithm."""

    def __init__(self, network: nn.Module, has_activation: bool) -> None:
        super().__init__()
        self.network, self.has_activation = network, has_activation

    def forward(self, images: Tensor) -> Tensor:
        with Recorder() as recorder:
            outputs = self.network(images).reshape(len(images), -1)
        # On a confident batch, a mean of several softmaxes would look like the last of them.
        logits = recovered_logits(outputs, recorder.last_activated if self.has_activation else None)
        return _centred_logarithm(outputs.float()) if logits is None else logits


def as_probabilities(outputs: Tensor) -> Tensor | None:
    """Return probabilities if each row holds them, their logarithms or percentages, or None."""
    forms = outputs, outputs.exp(), outputs / 100
    return next((p for p in forms if p.min() >= 0 and (p.sum(1) - 1).abs().max() < 2e-3), None)


def recovered_logits(outputs: Tensor, activated: Tensor | None) -> Tensor | None:
    """Return `activated` if `outputs` are its softmax or its sigmoid."""
    if activated is None or activated.numel() != outputs.numel():
        return None
    logits = activated.reshape(outputs.shape)
    with torch.no_grad():
        found, probabilities = outputs.float(), as_probabilities(outputs.float())
        expected = logits.float().sigmoid() if probabilities is None else logits.float().softmax(1)
        error = expected - (found if probabilities is None else probabilities)
    return logits if error.abs().max() < 1e-3 else None


def _centred_logarithm(outputs: Tensor) -> Tensor:
    """Return log-probabilities minus their mean, since real logits have a nearly fixed mean."""
    if outputs.min() >= 0 and outputs.sum(1).min() > 0.5:
        is_zero = outputs < torch.finfo().tiny
        outputs = outputs.masked_fill(is_zero, 1).log().masked_fill(is_zero, -torch.inf)
    known = outputs != -torch.inf
    mean = outputs.where(known, 0).sum(1, keepdim=True) / known.sum(1, keepdim=True)
    return (outputs - mean).where(known, LOWEST_LOGIT)
