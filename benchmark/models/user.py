"""`FILE.py:factory`, or `FILE.py:factory@CHECKPOINT`: a module from [0, 1] RGB to logits."""

import copy
import re
from functools import cached_property
from inspect import isfunction
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, is_out_of_memory
from benchmark.files import digest
from benchmark.models.batch_norm import correct_gradients
from benchmark.models.checkpoint import restore
from benchmark.models.classifier import Classifier
from benchmark.models.examination.probe import Examination, examine, takes_other_sizes
from benchmark.models.hardware import CPU
from benchmark.models.model import Model
from benchmark.models.weights import Weights, tensor_digest
from benchmark.plugins import Located, locate


class UserModel(Model):
    has_gradients = is_users = True
    examination: Examination

    def __init__(
        self, name: str, network: nn.Module, size: int, factory: Located | None = None
    ) -> None:
        self.name = self.title = self.origin = name
        self.sources = [Path(__file__), *([factory.file] if factory else [])]
        if any(m.training and isfunction(vars(m).get("forward")) for m in network.modules()):
            # A copy would call the original, which is in training mode.
            raise BenchmarkError(f"{name} has a replaced `forward`. Call its .eval() first.")
        try:
            network = copy.deepcopy(network).cpu().requires_grad_(False)
        except Exception as error:
            raise BenchmarkError(
                f"{name} can't be copied ({type(error).__name__}). Remove any weight_norm or open "
                "handle from it, or export it as ONNX."
            ) from error
        network.eval()
        correct_gradients(network)
        self.state = list(network.state_dict().values())
        self.examination = _examine_in_fp32(name, network, size)
        if not (self.state and all(isinstance(value, Tensor) for value in self.state)):
            raise BenchmarkError(
                f"{name} hides its weights. Keep its networks as plain submodules, or export it as "
                "ONNX."
            )
        self.code = digest(factory and factory.code, self.examination.digest, _settings(network))
        self.classes, self.notes = self.examination.classes, self.examination.notes
        self.side = None if takes_other_sizes(self.examination.network, size) else size

    @classmethod
    def named(cls, name: str, size: int) -> "UserModel":
        reference, *checkpoint = re.split(r"(?<=\w)@(?![^@]*\.py:)", name, maxsplit=1)
        factory = locate(reference)
        try:
            with CPU.seeded(0):  # So any weights that it leaves random are always the same.
                network = factory.value()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BenchmarkError(f"{name} failed ({cause}). It must take no arguments.") from error
        if not isinstance(network, nn.Module):
            raise BenchmarkError(f"{name} must return a torch.nn.Module that gives logits.")
        if checkpoint:
            restore(network, Path(checkpoint[0]).expanduser())
        network.eval()
        return cls(name, network, size, factory)

    @cached_property
    def sha256(self) -> str:
        # A network in a plain list isn't in the state.
        known = set(map(id, self.examination.network.parameters()))
        hidden = (tensor for tensor in self.examination.parameters if id(tensor) not in known)
        return tensor_digest([*self.state, *hidden])

    @cached_property
    def weights(self) -> Weights:
        tensors = {t.data_ptr(): t for t in (*self.state, *self.examination.parameters)}
        return Weights.of(tensors.values(), self.classes)

    def load(self, size: int | None = None) -> Classifier:
        network = copy.deepcopy(self.examination.network)
        return Classifier(network, side=self.side, classes=self.classes)

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        # A user's code may depend on its own types and memory layout, so it runs unchanged.
        return self.load().to(device)


def _examine_in_fp32(name: str, network: nn.Module, size: int) -> Examination:
    """Examine it in fp32. If it fails in fp32, try it with the types that it came in."""
    other_types = {w.dtype for w in network.parameters() if w.is_floating_point()} - {torch.float32}
    candidates = [copy.deepcopy(network).float(), network] if other_types else [network]
    failures = []
    for candidate in candidates:
        try:
            return examine(name, candidate, size)
        except BenchmarkError:
            raise
        except Exception as error:
            if is_out_of_memory(error):
                raise
            failures.append(f"{type(error).__name__}: {error}")
    if re.search("Half|BFloat16|Double|dtype", failures[0]):
        remedy = "It is given float32, so remove its casts to other types."
    else:
        remedy = "Resize inside the module, or attack at its own side with --size."
    raise BenchmarkError(f"{name} failed on a {size} px image ({failures[0]}). {remedy}")


def _settings(network: nn.Module) -> list[str]:
    """List its layers' plain attributes, such as a threshold that was read from a file."""

    def is_plain(value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return isinstance(value, int | float | str)

    attributes = (item for layer in network.modules() for item in vars(layer).items())
    return [f"{key}={value}" for key, value in attributes if key[0] != "_" and is_plain(value)]
