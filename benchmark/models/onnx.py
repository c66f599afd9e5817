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
from benchmark.models.head import classes_of
from benchmark.models.model import Model
from benchmark.plugins import import_extra

NORMALISATIONS = {
    "": ((0, 0, 0), (1, 1, 1)),
    "imagenet": (constants.IMAGENET_DEFAULT_MEAN, constants.IMAGENET_DEFAULT_STD),
    "inception": (constants.IMAGENET_INCEPTION_MEAN, constants.IMAGENET_INCEPTION_STD),
}
"""For a file that was exported without its own: `FILE.onnx@imagenet`."""


class OnnxModel(Model):
    is_users = True
    sources = (Path(__file__),)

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
            self.content = onnx.load(Path(file).expanduser()).SerializeToString()
            options = runtime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            self.network = _Session(runtime.InferenceSession(self.content, options))
            outputs = self.network(torch.zeros(1, 3, size, size)).shape[1]
        except Exception as error:
            raise BenchmarkError(
                f"Can't run {file} ({error}). It must be under 2 GB, take one batch of float32 RGB "
                "images, and give N×classes logits."
            ) from error
        self.classes, self.departures = classes_of(outputs)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(self.network, self.mean, self.std, classes=self.classes)

    def prepare(
        self, size: int | None, device: torch.device, dtype: torch.dtype, sealed: bool = False
    ) -> Classifier:
        return self.load().to(device)


class _Session(nn.Module):
    """Fits images to the graph's input: its layout, and any side or batch size that is fixed."""

    def __init__(self, session: Any) -> None:
        super().__init__()
        self.session, (self.input,) = session, session.get_inputs()
        self.batch, *rest = (size if isinstance(size, int) else None for size in self.input.shape)
        self.channels_last = rest[2] == 3 and rest[0] != 3
        self.size = [side for side in (rest[:2] if self.channels_last else rest[1:]) if side]

    def forward(self, images: Tensor) -> Tensor:
        if len(self.size) == 2:
            images = F.interpolate(images, self.size, mode="bilinear", antialias=True)
        inputs = images.cpu().permute(0, 2, 3, 1) if self.channels_last else images.cpu()
        batches = inputs.split(self.batch or len(inputs))
        return torch.cat([*map(self._run, batches)]).to(images.device)

    def _run(self, batch: Tensor) -> Tensor:
        filled = batch[torch.arange(self.batch or len(batch)) % len(batch)].contiguous()
        logits = self.session.run(None, {self.input.name: filled.numpy()})[0]
        return torch.from_numpy(logits)[: len(batch)].flatten(1)
