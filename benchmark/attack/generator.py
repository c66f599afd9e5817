"""A network or a texture, together with the classes that it serves, and its file format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from benchmark.attack.card import FORMAT, Card
from benchmark.attack.recipe import Recipe
from benchmark.errors import BenchmarkError
from benchmark.models.hardware import Hardware
from benchmark.models.tensor_file import read_tensors, write_tensors


@dataclass(frozen=True)
class Generator:
    network: nn.Module
    targets: tuple[int, ...]
    hardware: Hardware

    def __call__(self, images: Tensor, targets: Tensor, *more: Tensor) -> Tensor:
        with self.hardware.autocast():
            pattern: Tensor = self.network(images, targets, *more)
        return pattern


def save_generator(path: Path, network: nn.Module, card: Card) -> None:
    """Weights are stored as fp16, but not batch norm's variances, which could overflow it."""
    tensors = network.state_dict() | {
        name: w.detach().half() for name, w in network.named_parameters()
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_tensors(path, tensors, card=card.model_dump_json())


def load_generator(path: Path, recipe: Recipe, hardware: Hardware) -> Generator:
    card = read_card(path)
    network = recipe.network(card.classes, card.targets)
    network.load_state_dict(read_tensors(path))
    return Generator(hardware.place(network).eval().requires_grad_(False), card.targets, hardware)


def read_card(path: Path) -> Card:
    try:
        with safe_open(path, "pt") as file:
            fields: dict[str, Any] = json.loads((file.metadata() or {})["card"])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise BenchmarkError(
            f"{path} isn't a generator ({error}). Give a file made by `benchmark train`."
        ) from error
    if fields.get("format") not in range(1, FORMAT + 1):
        raise BenchmarkError(f"{path} was made by a newer release. Upgrade to open it.")
    return Card.parse(fields, owner=str(path))
