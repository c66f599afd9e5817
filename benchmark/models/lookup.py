"""From a name to a model: the catalogue, `timm:NAME` or `FILE.py:factory`."""

from collections.abc import Sequence

import timm

from benchmark.errors import BenchmarkError, unknown
from benchmark.models.catalogue import CATALOGUE, Entry
from benchmark.models.hub import HubModel
from benchmark.models.model import Model
from benchmark.models.user import UserModel


def find_model(name: str, size: int = 224) -> Model:
    """A user's model is tried out on an image of `size`."""
    if name in CATALOGUE:
        return HubModel(name, CATALOGUE[name])
    if name.startswith("timm:"):
        return HubModel(name, _timm_entry(name.removeprefix("timm:")))
    if ":" in name:
        return UserModel(name, size)
    raise unknown("model", name, CATALOGUE, ", timm:NAME or FILE.py:factory")


def _timm_entry(tag: str) -> Entry:
    tags = timm.list_pretrained()
    if tag not in tags:
        # A bare architecture would follow timm's default weights, which change between releases.
        if tagged := [known for known in tags if known.startswith(f"{tag}.")]:
            raise BenchmarkError(f"timm:{tag} doesn't say which weights. Use {', '.join(tagged)}.")
        raise BenchmarkError(f"timm has no weights '{tag}'. See timm.list_pretrained() for names.")
    pinned = (entry for entry in CATALOGUE.values() if entry.tag == tag)
    return next(pinned, Entry(tag, tag))._replace(title=tag)


def check_classes(
    models: Sequence[Model], targets: Sequence[int], labels: Sequence[int] = ()
) -> None:
    first = models[0]
    for model in models:
        if model.classes != first.classes:
            raise BenchmarkError(
                f"{model.name} has {model.classes} classes and {first.name} has {first.classes}. "
                "Choose surrogates and victims that share their classes."
            )
    for kind, classes in (("target", targets), ("label", labels)):
        if (highest := max(classes, default=0)) >= first.classes:
            raise BenchmarkError(
                f"The {kind} {highest} isn't a class of {first.name}. "
                f"Classes count from 0 to {first.classes - 1}."
            )
