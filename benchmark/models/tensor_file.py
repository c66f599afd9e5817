"""Safetensors files with a checksum for each tensor, so that damage is never read as a result."""

import json
import zlib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, Damaged
from benchmark.files import write_atomically
from benchmark.plugins import refuse_late_edits


def write_tensors(path: Path, tensors: dict[str, Tensor], **metadata: str) -> None:
    refuse_late_edits()
    checksums = json.dumps({name: _checksum(tensor) for name, tensor in tensors.items()})
    write_atomically(path, save(tensors, metadata | {"crc32": checksums}))


def write_network(path: Path, network: nn.Module, **metadata: str) -> None:
    """Weights are stored in fp16. Buffers aren't, since batch norm's variances could overflow."""
    weights = {name: weight.detach().half() for name, weight in network.named_parameters()}
    state = network.state_dict() | weights
    write_tensors(path, {name: t.cpu().contiguous() for name, t in state.items()}, **metadata)


def read_tensors(path: Path, skip: Container[str] = ()) -> dict[str, Tensor]:
    """Return copies, since a view keeps its file mapped and the number of maps is limited."""
    try:
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name not in skip]  # noqa: SIM118
            tensors = {name: file.get_tensor(name).clone() for name in names}
            # Generators of formats 1 and 2 may have none.
            checksums: Mapping[str, int] = json.loads((file.metadata() or {}).get("crc32", "{}"))
    except (SafetensorError, ValueError) as error:
        raise Damaged(path) from error
    if checksums and any(checksums.get(name) != _checksum(t) for name, t in tensors.items()):
        raise Damaged(path)
    return tensors


def read_card_fields(path: Path, key: str, latest: int, kind: str, command: str) -> dict[str, Any]:
    """Return the JSON card under `key` in the header. `command` is what makes a `kind` of file."""
    advice = f"Give a file made by `{command}`."
    if not path.is_file():
        raise BenchmarkError(f"There is no file {path}. {advice}")
    try:
        with safe_open(path, "pt") as file:
            fields = dict(json.loads((file.metadata() or {})[key]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise BenchmarkError(f"{path} isn't a {kind}, or is damaged. {advice}") from error
    if fields.get("format") not in range(1, latest + 1):
        raise BenchmarkError(f"{path} was made by a newer release. Upgrade to open it.")
    return fields


def _checksum(tensor: Tensor) -> int:
    return zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data)
