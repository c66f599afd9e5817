"""A trained generator, as a generative attack calls it."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from benchmark.generators.architecture import Builder
from benchmark.models.hardware import Hardware
from benchmark.models.tensor_file import read_tensors
from benchmark.training.generator_file import read_card


@dataclass(frozen=True)
class Generator:
    network: nn.Module
    targets: tuple[int, ...]
    """The classes that it was trained for."""
    hardware: Hardware

    @classmethod
    def load(cls, path: Path, build: Builder, hardware: Hardware) -> "Generator":
        card = read_card(path)
        network = build(card.classes, card.targets)
        network.load_state_dict(read_tensors(path))
        return cls(hardware.place(network).eval().requires_grad_(False), card.targets, hardware)

    def __call__(self, *inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            pattern: Tensor = self.network(*inputs)
        return pattern
