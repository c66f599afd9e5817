"""`FILE.onnx`: an exported model, which can only be a victim."""

import hashlib
import sys
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from timm import data as constants
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, unknown
from benchmark.models.classifier import Classifier
from benchmark.models.examination.probe import Examination, examine, takes_other_sizes
from benchmark.models.model import Model
from benchmark.models.weights import Weights
from benchmark.plugins import import_extra

NORMALISATIONS = {
    "": ((0, 0, 0), (1, 1, 1)),
    "imagenet": (constants.IMAGENET_DEFAULT_MEAN, constants.IMAGENET_DEFAULT_STD),
    "inception": (constants.IMAGENET_INCEPTION_MEAN, constants.IMAGENET_INCEPTION_STD),
}
"""Preprocessing for a file that was exported without it, as in `FILE.onnx@imagenet`."""
INPUT_TYPES = {"tensor(float16)": torch.float16, "tensor(double)": torch.float64}
RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")


class OnnxModel(Model):
    is_users = True
    sources = (Path(__file__),)
    examination: Examination

    def __init__(self, name: str, file: str, normalisation: str, size: int) -> None:
        if normalisation not in NORMALISATIONS:
            raise unknown("normalisation", normalisation, filter(None, NORMALISATIONS))
        self.name = self.title = self.origin = name
        self.mean, self.std = NORMALISATIONS[normalisation]
        if sys.version_info >= (3, 15) and not find_spec("onnxruntime"):
            raise BenchmarkError(
                f"{file} needs onnxruntime, which has no build for Python 3.15 yet. Install the "
                "benchmark with its [onnx] extra on Python 3.14."
            )
        onnx, runtime = import_extra("onnx", "onnx"), import_extra("onnxruntime", "onnx")
        try:
            # Loading gathers any weights that the exporter put in files beside it.
            self.model = onnx.load(Path(file).expanduser())
            self._sha256 = hashlib.sha256(self.model.SerializeToString()).hexdigest()
            output = _logits_name(self.model.graph)
            if output != self.model.graph.output[0].name:
                self.model.graph.output.append(onnx.ValueInfoProto(name=output))
            self.examination = examine(name, _Session(runtime, self.model, output), size)
        except BenchmarkError:
            raise
        except Exception as error:
            raise BenchmarkError(
                f"Can't run {file} ({error}). It must be under 2 GB, take one batch of float RGB "
                "images, and give N×classes logits."
            ) from error
        self.classes, self.notes = self.examination.classes, self.examination.notes
        self.side = None if takes_other_sizes(self.examination.network, size) else size

    @cached_property
    def sha256(self) -> str:
        return self._sha256

    @cached_property
    def weights(self) -> Weights:
        arrays = map(
            import_extra("onnx.numpy_helper", "onnx").to_array, self.model.graph.initializer
        )
        floats = (torch.tensor(array) for array in arrays if array.dtype.char in "efd")
        return Weights.of(floats, self.classes)

    def load(self, size: int | None = None) -> Classifier:
        network = self.examination.network
        return Classifier(network, self.mean, self.std, side=self.side, classes=self.classes)

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, fused: bool = False
    ) -> Classifier:
        return self.load().to(device)


def _logits_name(graph: Any) -> str:
    """Return the name of the input of a final softmax or sigmoid, or of the first output."""
    producers = {name: node for node in graph.node for name in node.output}
    node = producers.get(graph.output[0].name)
    while node and node.op_type in ("Identity", "Cast", "Flatten", "Reshape", "Squeeze"):
        node = producers.get(node.input[0])
    is_activation = node and node.op_type in ("Softmax", "LogSoftmax", "Sigmoid")
    return str(node.input[0] if node and is_activation else graph.output[0].name)


class _Session(nn.Module):
    """Fits images to the graph's input: its type, its layout, and any fixed side or batch size."""

    def __init__(self, runtime: Any, model: Any, output: str) -> None:
        super().__init__()
        self.runtime, self.model, self.output = runtime, model, output
        self.is_random = any(node.op_type.startswith(RANDOM_OPERATORS) for node in model.graph.node)
        self.session = self._open()
        (self.input,) = self.session.get_inputs()
        self.batch, *rest = (size if isinstance(size, int) else None for size in self.input.shape)
        self.channels_last = rest[2] == 3 and rest[0] != 3
        self.size = [side for side in (rest[:2] if self.channels_last else rest[1:]) if side]

    def forward(self, images: Tensor) -> Tensor:
        if self.is_random:  # A session takes its seed when it is opened.
            self.runtime.set_seed(int(torch.randint(2**31, ())))
            self.session = self._open()
        if len(self.size) == 2:
            images = F.interpolate(images, self.size, mode="bilinear", antialias=True)
        inputs = images.detach().to("cpu", INPUT_TYPES.get(self.input.type, torch.float32))
        inputs = inputs.permute(0, 2, 3, 1) if self.channels_last else inputs
        batches = inputs.split(self.batch or len(inputs))
        return torch.cat([*map(self._run, batches)]).to(images.device)

    def _open(self) -> Any:
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        return self.runtime.InferenceSession(self.model.SerializeToString(), options)

    def _run(self, batch: Tensor) -> Tensor:
        filled = batch[torch.arange(self.batch or len(batch)) % len(batch)].contiguous()
        (logits,) = self.session.run([self.output], {self.input.name: filled.numpy()})
        return torch.from_numpy(logits).reshape(len(filled), -1)[: len(batch)].float()
