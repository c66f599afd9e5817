"""A purifier's file: safetensors weights, with a JSON card in the header."""

from pathlib import Path
from typing import Any

from benchmark.defenses.lite.network import Purifier
from benchmark.errors import Damaged
from benchmark.models.tensor_file import read_card_fields, read_tensors
from benchmark.settings import Settings
from benchmark.training.card import CurvePoint

FORMAT = 1


class PurifierCard(Settings):
    format: int = FORMAT
    defense: str
    settings: dict[str, Any]
    guide: str
    guide_sha256: str
    eps: int
    size: int
    """The crafting size that it was trained for."""
    seed: int
    photos: tuple[str, ...]
    """Content hashes of the training photos, so that none of them is ever scored."""
    curve: tuple[CurvePoint, ...]
    """Its `success` is by ε, as `PurifierTask.evaluate` describes."""
    seconds: float
    environment: dict[str, Any]


def read_purifier_card(path: Path) -> PurifierCard:
    fields = read_card_fields(path, "purifier", FORMAT, "purifier", "benchmark train --defense")
    return PurifierCard.parse(fields, owner=str(path))


def load_purifier(path: Path) -> Purifier:
    purifier, state = Purifier(), read_tensors(path)
    try:
        purifier.load_state_dict(state)
    except RuntimeError as error:
        raise Damaged(path) from error
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise Damaged(path)
    return purifier.eval().requires_grad_(False)
