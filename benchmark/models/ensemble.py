"""`ensemble:A,B`: the mean of several models' logits."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.errors import BenchmarkError
from benchmark.files import digest
from benchmark.models.classifier import Classifier
from benchmark.models.model import Model

PREFIX = "ensemble:"


class Ensemble(Model):
    """Each member resizes and normalises the images in its own way."""

    def __init__(self, name: str, find: Callable[[str], Model]) -> None:
        names = [part.strip() for part in name.removeprefix(PREFIX).split(",")]
        if len(names) < 2 or len(set(names)) < len(names) or not all(names):
            raise BenchmarkError(
                f"'{name}' must list two or more different models, as in "
                f"{PREFIX}resnet50,densenet121."
            )
        self.name, self.members = name, [*map(find, names)]
        if paid := [member.name for member in self.members if member.is_paid]:
            raise BenchmarkError(f"{paid[0]} gives no logits, so it can't be in an ensemble.")
        self.title = " + ".join(member.title for member in self.members)
        self.origin = PREFIX + ",".join(member.origin for member in self.members)
        self.classes = self.members[0].classes
        self.cost = sum(member.cost for member in self.members)
        self.code = digest([member.code for member in self.members])
        self.sources = [Path(__file__), *(file for m in self.members for file in m.sources)]
        self.has_gradients = all(member.has_gradients for member in self.members)
        self.is_users = any(member.is_users for member in self.members)
        self.notes = ["random"] if self.is_random else []

    @property
    def is_random(self) -> bool:
        return any(member.is_random for member in self.members)

    @property
    def download(self) -> str | None:
        return "; ".join(filter(None, (member.download for member in self.members))) or None

    @cached_property
    def sha256(self) -> str:
        return digest([member.sha256 for member in self.members])

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(_MeanLogits([member.load(size) for member in self.members]))

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        members = [member.prepare(size, device, dtype, fused) for member in self.members]
        return Classifier(_MeanLogits(members)).to(device)


class _MeanLogits(nn.Module):
    def __init__(self, members: Sequence[Classifier]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([member(images) for member in self.members]).mean(0)
