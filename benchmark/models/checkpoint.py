"""Reading a state dict from a user's file, without running any code in it."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from benchmark.errors import BenchmarkError
from benchmark.models import legacy_checkpoint
from benchmark.models.legacy_checkpoint import IGNORED_TYPES, Ignored

WRAPPERS = ("state_dict", "model_state_dict", "model", "net")
"""The keys under which training scripts usually save the state dict."""
ZIP_SIGNATURE = b"PK\x03\x04"


class BadCheckpoint(BenchmarkError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"{path} {fault}. Give a file that holds the model's state_dict().")
        self.fault = fault


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    saved = _load(path)
    if isinstance(saved, Mapping):
        saved = next((saved[key] for key in WRAPPERS if isinstance(saved.get(key), Mapping)), saved)
    if not (isinstance(saved, Mapping) and all(isinstance(v, Tensor) for v in saved.values())):
        raise BadCheckpoint(path, "holds no state dict")
    # DataParallel and torch.compile each add a prefix.
    return {re.sub(r"^(module\.|_orig_mod\.)+", "", str(k)): v for k, v in saved.items()}


def restore(network: nn.Module, path: Path) -> None:
    """Load into the one submodule that matches the checkpoint, since a factory may wrap it."""
    state = read_checkpoint(path)
    shapes = _shapes(state)
    parts = {part: _shapes(part.state_dict()) for part in network.modules()}
    matches = [part for part, own in parts.items() if own == shapes]
    if len(matches) > 1:
        raise BenchmarkError(f"{path} fits several parts of the model. Load it in the factory.")
    if not matches:
        own = max(parts.values(), key=lambda own: len(own.keys() & shapes))
        odd = next(key for key in (*shapes, *own) if shapes.get(key) != own.get(key))
        raise BenchmarkError(
            f"{path} doesn't fit the model: they differ at '{odd}'. Check the factory."
        )
    matches[0].load_state_dict(state, strict=False)


def _shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    """Old checkpoints lack batch norm's counter, which only training reads."""
    return {k: value.shape for k, value in state.items() if not k.endswith("num_batches_tracked")}


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            opening = file.read(100)
    except OSError as error:
        raise BadCheckpoint(path, f"can't be read ({error.strerror})") from error
    load: Callable[[Path], object]
    if opening.startswith(ZIP_SIGNATURE):
        load = load_zip
    elif opening[8:9] == b"{":  # Safetensors starts with a length, and then JSON.
        load = load_file
    elif opening.startswith(pickle.PROTO):
        load = legacy_checkpoint.load
    elif not opening:
        raise BadCheckpoint(path, "is empty")
    elif opening.lstrip().startswith(b"<"):
        raise BadCheckpoint(path, "is a web page")
    else:
        raise BadCheckpoint(path, "wasn't written by torch.save or safetensors")
    try:
        return load(path)
    except Exception as error:  # Unpickling can fail with almost any exception.
        raise BadCheckpoint(path, _fault(error)) from error


def load_zip(path: Path) -> Any:
    """Load a file in the zip format that `torch.save` writes today."""
    with zipfile.ZipFile(path) as archive:
        # `torch.load` doesn't verify checksums. A file may also be saved without any.
        member = archive.testzip()
        if member and archive.getinfo(member).CRC:
            raise zipfile.BadZipFile(member)
    with (
        torch.serialization.safe_globals([(Ignored, name) for name in IGNORED_TYPES]),
        warnings.catch_warnings(action="ignore"),
    ):
        return torch.load(path, "cpu", weights_only=True)


def _fault(error: Exception) -> str:
    if isinstance(error, zipfile.BadZipFile | SafetensorError | EOFError):
        return "is damaged"
    if found := re.search(r"GLOBAL ([\w.]+)", str(error)):
        return f"holds code ({found[1]}), which we never run"
    if "TorchScript" in str(error):
        return "is a TorchScript archive, which holds code"
    # PyTorch's own message begins by advising weights_only=False, and gives the cause after that.
    cause = str(error).partition("WeightsUnpickler error:")[2] or str(error)
    first_line = cause.strip().partition("\n")[0]
    return f"can't be loaded safely ({first_line})"
