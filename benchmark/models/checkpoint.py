"""A state dict from someone else's file, which is never allowed to run code."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import torch
from safetensors.torch import load_file
from torch import Tensor

from benchmark.errors import BenchmarkError

WRAPPERS = ("state_dict", "model_state_dict", "model", "net")
"""The keys under which training scripts keep it."""


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise BenchmarkError(f"There is no checkpoint at {path}. Check the path.")
    try:
        saved = load_file(path) if path.suffix == ".safetensors" else _unpickle(path)
    except Exception as error:  # A damaged pickle can raise anything.
        raise BenchmarkError(
            f"{path} is damaged, or holds code as well as tensors ({type(error).__name__}). "
            "Download it again, or save only its state_dict()."
        ) from error
    if isinstance(saved, Mapping):
        saved = next((saved[key] for key in WRAPPERS if isinstance(saved.get(key), Mapping)), saved)
    if not (isinstance(saved, Mapping) and all(isinstance(v, Tensor) for v in saved.values())):
        raise BenchmarkError(f"{path} holds no state dict. Save the model's state_dict().")
    # DataParallel and torch.compile each add a prefix.
    return {k.removeprefix("module.").removeprefix("_orig_mod."): v for k, v in saved.items()}


def _unpickle(path: Path) -> Any:
    # Scripts often save their arguments too, and old files were written by Python 2.
    with torch.serialization.safe_globals([argparse.Namespace]), catch_warnings(action="ignore"):
        return torch.load(path, map_location="cpu", weights_only=True, encoding="latin1")
