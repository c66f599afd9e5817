"""A generator's file: safetensors weights, with a JSON card in the header."""

from pathlib import Path

from benchmark.models.tensor_file import read_card_fields
from benchmark.training.card import FORMAT, Card


def read_card(path: Path) -> Card:
    fields = read_card_fields(path, "card", FORMAT, "generator", "benchmark train")
    return Card.parse(fields, owner=str(path))
