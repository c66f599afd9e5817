"""`FILE.py:factory`: a function that returns a module from [0, 1] RGB to logits."""

import copy
from functools import cached_property

import torch
from torch import Tensor, nn

from benchmark.errors import BenchmarkError
from benchmark.models.classifier import Classifier
from benchmark.models.model import Model, tensor_digest
from benchmark.plugins import locate


class UserModel(Model):
    def __init__(self, name: str, size: int) -> None:
        self.name = self.title = self.origin = name
        factory, self.source = locate(name)
        self.sources = [self.source]
        try:
            self.network = factory()
            logits = None
            if isinstance(self.network, nn.Module):
                logits = self.load().network(torch.zeros(1, 3, size, size))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BenchmarkError(
                f"{name} failed ({cause}). It must take no arguments, and its module {size} px."
            ) from error
        if not (isinstance(logits, Tensor) and logits.ndim == 2):
            raise BenchmarkError(
                f"{name} must return a torch.nn.Module that gives N×classes logits."
            )
        if not self.network.state_dict():
            raise BenchmarkError(f"{name} hides its weights. Keep its networks as submodules.")
        self.classes = logits.shape[1]

    @cached_property
    def sha256(self) -> str:
        return tensor_digest(self.network.state_dict().values())

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(copy.deepcopy(self.network)).cpu()

    def prepare(self, size: int | None, device: torch.device, dtype: torch.dtype) -> Classifier:
        # A user's code may count on its own types and layout, so it runs as it is.
        return self.load().to(device)
