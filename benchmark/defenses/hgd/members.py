"""The four networks of HGD. Each file holds a denoiser and the whole classifier behind it."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import timm
import torch.nn.functional as F
from timm.data import (
    IMAGENET_DEFAULT_MEAN,
    IMAGENET_DEFAULT_STD,
    IMAGENET_INCEPTION_MEAN,
    IMAGENET_INCEPTION_STD,
)
from torch import Tensor, nn

from benchmark.defenses.checkpoint import Checkpoint
from benchmark.defenses.hgd.denoiser import Denoiser
from benchmark.defenses.hgd.keys import inception_key, resnext_key
from benchmark.defenses.pixels import SIDE
from benchmark.models.classifier import Classifier
from benchmark.models.model import Model

ADDRESS = "https://www.dropbox.com/sh/q9ssnbhpx8l515t/AACvjiMmGRCteaApmj1zTrLTa?dl=0"
IMAGENET = IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
INCEPTION = IMAGENET_INCEPTION_MEAN, IMAGENET_INCEPTION_STD


class Design(NamedTuple):
    title: str
    file: str
    architecture: str
    normalisation: tuple[Sequence[float], Sequence[float]]
    denoiser: str
    """The file's name for the denoiser."""
    rename: Callable[[str], str] = str


DESIGNS = (
    Design("ResNet-152", "denoise_res_015.ckpt", "resnet152", IMAGENET, "denoise.0"),
    Design("IncRes-v2", "denoise_inres_014.ckpt", "inception_resnet_v2", INCEPTION, "denoise.0"),
    Design(
        "Inc-v3", "denoise_incepv3_012.ckpt", "inception_v3", INCEPTION, "denoise", inception_key
    ),
    Design(
        "ResNeXt-101", "denoise_rex_001.ckpt", "resnext101_64x4d", IMAGENET, "denoise", resnext_key
    ),
)


class Member(Model):
    classes, cost = 1000, 20

    def __init__(self, design: Design, folder: Path | None, align_corners: bool) -> None:
        self.design, self.align_corners = design, align_corners
        self.name, self.title, self.origin = design.architecture, design.title, design.file
        self.checkpoint = Checkpoint(
            folder, design.file, ADDRESS, self._build, self._rename, background_head="net.classif"
        )

    @cached_property
    def sha256(self) -> str:
        return self.checkpoint.sha256

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(self.checkpoint.load(), *self.design.normalisation, SIDE / (size or SIDE))

    def _build(self) -> nn.Module:
        classifier = timm.create_model(self.design.architecture)
        if self.design.architecture == "inception_v3":
            for name, module in classifier.named_modules():
                if name.endswith(".branch_pool"):
                    module.register_forward_pre_hook(_discount_padding)
        denoiser = Denoiser(self.align_corners)
        return nn.Sequential(OrderedDict(denoiser=denoiser, classifier=classifier))

    def _rename(self, key: str) -> str:
        part, rest = key.split(".", 1)
        if part == "denoiser":
            return f"net.{self.design.denoiser}.{rest}"
        return f"net.{self.design.rename(rest)}"


def _discount_padding(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """Leave the padding out of average pooling, as in HGD's training. timm counts it."""
    [pooled] = inputs
    return pooled / F.avg_pool2d(pooled.new_ones(1, 1, *pooled.shape[-2:]), 3, stride=1, padding=1)
