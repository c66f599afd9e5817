"""A model by name, or the caller's own module, which is copied and never changed."""

import torch
from torch import nn

from benchmark.defenses.lookup import find_victim
from benchmark.models.lookup import find_model
from benchmark.models.model import Model, tensor_digest
from benchmark.models.user import UserModel


def as_model(model: str | nn.Module, size: int) -> Model:
    if isinstance(model, str):
        return find_victim(model, size, {}, None, 0, lambda name: find_model(name, size))
    found = UserModel(type(model).__name__, model, size)
    # It has no file for a cache key to cover, so what it computes stands for its code.
    probe = torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    found.origin = tensor_digest([found.load()(probe)])
    return found
