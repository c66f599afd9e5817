"""From a name to a model: the catalogue, `timm:NAME`, `FILE.py:factory` or `FILE.onnx`."""

import re
from collections.abc import Sequence

import timm

from benchmark.errors import BenchmarkError, unknown
from benchmark.models import cloud
from benchmark.models.catalogue import CATALOGUE, Entry
from benchmark.models.hub import HubModel
from benchmark.models.model import Model
from benchmark.models.onnx import OnnxModel
from benchmark.models.user import UserModel


def find_model(name: str, size: int = 224) -> Model:
    """A user's model is examined with images of side `size`."""
    if name in CATALOGUE:
        return HubModel(name, CATALOGUE[name])
    if name.startswith("timm:"):
        return HubModel(name, _timm_entry(name.removeprefix("timm:")))
    if name == cloud.NAME:
        return cloud.CloudVision()
    if exported := re.fullmatch(r"(.+\.onnx)(?:@(\w+))?", name, re.IGNORECASE):
        return OnnxModel(name, exported[1], exported[2] or "", size)
    if ":" in name:
        return UserModel.named(name, size)
    others = ", a defense, ensemble:A,B, timm:NAME, FILE.py:factory or FILE.onnx"
    raise unknown("model", name, CATALOGUE, others)


def _timm_entry(tag: str) -> Entry:
    tags = timm.list_pretrained()
    if tag not in tags:
        # A bare architecture would follow timm's default weights, which change between releases.
        if tagged := [known for known in tags if known.startswith(f"{tag}.")]:
            raise BenchmarkError(f"timm:{tag} doesn't say which weights. Use {', '.join(tagged)}.")
        raise BenchmarkError(f"timm has no weights '{tag}'. See timm.list_pretrained() for names.")
    for entry in CATALOGUE.values():
        if entry.tag == tag:  # Then it gets the catalogue's revision and hash.
            return entry._replace(title=tag)
    return Entry(title=tag, tag=tag)


def check_classes(
    models: Sequence[Model], targets: Sequence[int], labels: Sequence[int] = ()
) -> None:
    """Refuse models with different numbers of classes, and a target or label that they lack."""
    first = models[0]
    for model in models:
        if model.classes != first.classes:
            raise BenchmarkError(
                f"{model.name} has {model.classes} classes and {first.name} has {first.classes}. "
                "Choose surrogates and victims that share their classes."
            )
    for kind, classes, option in (("target", targets, "--target"), ("label", labels, "--data")):
        if (highest := max(classes, default=0)) >= first.classes:
            raise BenchmarkError(
                f"The {kind} {highest} isn't a class of {first.name}. "
                f"Classes count from 0 to {first.classes - 1}. Give your own as {option}."
            )
