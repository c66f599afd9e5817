"""`FILE.py:factory`, or `FILE.py:factory@CHECKPOINT`: a module from [0, 1] RGB to logits."""

import copy
import re
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.errors import BenchmarkError
from benchmark.models.checkpoint import read_checkpoint
from benchmark.models.classifier import Classifier
from benchmark.models.head import classes_of
from benchmark.models.model import Model, tensor_digest
from benchmark.plugins import locate


class UserModel(Model):
    has_gradients = is_users = wraps = True

    def __init__(
        self, name: str, network: nn.Module, size: int, source: Path | None = None
    ) -> None:
        self.name = self.title = name
        self.network, self.sources = network, [Path(__file__), *filter(None, [source])]
        try:
            probed = copy.deepcopy(network).cpu().eval()
        except Exception as error:
            raise BenchmarkError(
                f"{name} can't be copied ({type(error).__name__}). Remove any weight_norm or open "
                "handle from it, or export it as ONNX."
            ) from error
        try:
            logits = _probe(probed, size)
        except Exception as error:
            raise BenchmarkError(
                f"{name} failed on a {size} px image ({type(error).__name__}: {error}). "
                "Resize inside the module, or attack at its own side with --size."
            ) from error
        if not (isinstance(logits, Tensor) and logits.ndim == 2):
            raise BenchmarkError(
                f"{name} must return a torch.nn.Module that gives N×classes logits."
            )
        state = network.state_dict().values()
        if not (state and all(isinstance(value, Tensor) for value in state)):
            raise BenchmarkError(
                f"{name} hides its weights. Keep its networks as plain submodules, or export it as "
                "ONNX."
            )
        # With no file for a unit's key to cover, the module's output stands in for its code.
        self.origin = name if source else tensor_digest([logits])
        self.classes, self.departures = classes_of(logits.shape[1])
        self.side = None if _takes_other_sizes(probed, size) else size

    @classmethod
    def named(cls, name: str, size: int) -> "UserModel":
        reference, *checkpoint = re.split(r"(?<=\w)@(?![^@]*\.py:)", name, maxsplit=1)
        factory, source = locate(reference)
        try:
            network = factory()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BenchmarkError(f"{name} failed ({cause}). It must take no arguments.") from error
        if not isinstance(network, nn.Module):
            raise BenchmarkError(f"{name} must return a torch.nn.Module that gives logits.")
        if checkpoint:
            _restore(network, Path(checkpoint[0]).expanduser())
        return cls(name, network, size, source)

    @cached_property
    def sha256(self) -> str:
        return tensor_digest(self.network.state_dict().values())

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(copy.deepcopy(self.network), side=self.side, classes=self.classes).cpu()

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, sealed: bool = False
    ) -> Classifier:
        # A user's code may count on its own types and layout, so it runs as it is.
        return self.load().to(device)


def _restore(network: nn.Module, checkpoint: Path) -> None:
    """Into the one part that has the checkpoint's layout, as a factory may add normalisation."""
    state = read_checkpoint(checkpoint)
    shapes = {key: tensor.shape for key, tensor in state.items()}
    parts = [
        part
        for part in network.modules()
        if {key: tensor.shape for key, tensor in part.state_dict().items()} == shapes
    ]
    if len(parts) != 1:
        own = {key: tensor.shape for key, tensor in network.state_dict().items()}
        odd = next(key for key in (*shapes, *own) if shapes.get(key) != own.get(key))
        raise BenchmarkError(
            f"{checkpoint} doesn't fit the model: they differ at '{odd}'. Check the factory."
        )
    parts[0].load_state_dict(state)


@torch.no_grad()
def _probe(network: nn.Module, side: int) -> object:
    return network(torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0)))


def _takes_other_sizes(network: nn.Module, size: int) -> bool:
    try:
        for side in (size * 6 // 7, size * 11 // 10):  # A training crop, and DIM's canvas.
            _probe(network, side)
    except Exception:  # Transformers refuse in many ways.
        return False
    return True
