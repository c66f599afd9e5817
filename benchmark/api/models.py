"""A model by name, or the caller's own module, which is copied and never changed."""

from torch import nn

from benchmark.defenses.lookup import find_victim
from benchmark.models.lookup import find_model
from benchmark.models.model import Model
from benchmark.models.user import UserModel


def as_model(model: str | nn.Module, size: int, seed: int = 0) -> Model:
    if isinstance(model, str):
        return find_victim(model, size, {}, None, seed, lambda name: find_model(name, size))
    return UserModel(type(model).__name__, model, size)
