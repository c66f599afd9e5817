"""A state dict from someone else's file, which is never allowed to run code."""

import pickle
import warnings
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from benchmark.errors import BenchmarkError

WRAPPERS = ("state_dict", "model_state_dict", "model", "net")
"""The keys under which training scripts keep it."""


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
    return {str(k).removeprefix("module.").removeprefix("_orig_mod."): v for k, v in saved.items()}


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            opening = file.read(100)
    except OSError as error:
        raise BadCheckpoint(path, f"can't be read ({error.strerror})") from error
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        # Scripts often save their command line too, and old files were written by Python 2.
        with (
            torch.serialization.safe_globals([Namespace]),
            warnings.catch_warnings(action="ignore"),
        ):
            return torch.load(path, "cpu", weights_only=True, encoding="latin1")
    except Exception as error:  # Damage can surface as almost any exception.
        if opening.lstrip().startswith(b"<"):
            raise BadCheckpoint(path, "is a web page") from error
        code = isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error)
        fault = "holds code, which we never run" if code else "is damaged"
        raise BadCheckpoint(path, fault) from error
