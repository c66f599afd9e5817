"""From a model's name to its weights: the catalogue, `timm:NAME` or `FILE.py:factory`."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from torch import nn

from benchmark.errors import BenchmarkError, Unavailable, unknown
from benchmark.files import file_digest
from benchmark.models.catalogue import CATALOGUE, Entry
from benchmark.models.classifier import Classifier
from benchmark.plugins import locate

WEIGHTS_FILE = "model.safetensors"


class Model(ABC):
    """A model by name. Nothing is downloaded or built until it is asked for."""

    name: str
    title: str
    origin: str
    source: Path | None = None
    """The user's file that defines it."""
    cost: float = 1
    expected_sha256: str = ""
    """The pinned hash, which is known before any download."""

    @property
    def download(self) -> str | None:
        """What would have to be downloaded first."""
        return None

    @cached_property
    @abstractmethod
    def sha256(self) -> str:
        """The identity of the weights. Raises `Unavailable` if they can't be had."""

    @cached_property
    @abstractmethod
    def classes(self) -> int: ...

    @abstractmethod
    def load(self, size: int | None = None) -> Classifier:
        """The classifier, resizing images of `size` to its own size; with None, not resizing."""


class HubModel(Model):
    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.entry = name, entry
        self.title, self.origin, self.cost = entry.title, entry.tag, entry.cost
        self.expected_sha256 = entry.sha256 or ""
        config = timm.get_pretrained_cfg(entry.tag)
        if not (config and config.hf_hub_id):
            raise BenchmarkError(f"{name} isn't on huggingface.co. Load it in FILE.py:factory.")
        self.config, self.repository = config, config.hf_hub_id

    @property
    def download(self) -> str | None:
        size = f", {self.entry.megabytes} MB" if self.entry.megabytes else ""
        return None if self._cached() else f"huggingface.co/{self.repository}{size}"

    @cached_property
    def sha256(self) -> str:
        found = file_digest(self._weights)
        if self.entry.sha256 not in (None, found) or not _is_safetensors(self._weights):
            self._weights.resolve().unlink()
            self._weights.unlink(missing_ok=True)
            raise self._unavailable("were damaged, and have been removed")
        return found

    @cached_property
    def classes(self) -> int:
        return int(self.config.num_classes)

    def load(self, size: int | None = None) -> Classifier:
        overlay = {"file": str(self._weights), "custom_load": False}
        network = timm.create_model(self.origin, pretrained=True, pretrained_cfg_overlay=overlay)
        own = self.config.input_size[-1]
        side = own if self.config.fixed_input_size else None
        return Classifier(network, self.config.mean, self.config.std, own / (size or own), side)

    def _cached(self) -> Path | None:
        found = try_to_load_from_cache(self.repository, WEIGHTS_FILE, revision=self.entry.revision)
        return Path(found) if isinstance(found, str) else None

    @cached_property
    def _weights(self) -> Path:
        try:
            return self._cached() or Path(
                hf_hub_download(self.repository, WEIGHTS_FILE, revision=self.entry.revision)
            )
        except Exception as error:  # The hub's client lets its transport's errors through.
            raise self._unavailable("can't be downloaded") from error

    def _unavailable(self, what: str) -> Unavailable:
        revision = f" --revision {self.entry.revision}" if self.entry.revision else ""
        return Unavailable(
            f"The weights of {self.title} {what}. Where huggingface.co can be reached, run "
            f"`hf download {self.repository} {WEIGHTS_FILE}{revision}`, and copy its folder into "
            "this machine's Hugging Face cache."
        )


class UserModel(Model):
    """A function that returns a module, which takes [0, 1] RGB and returns logits."""

    def __init__(self, name: str) -> None:
        self.name = self.title = self.origin = name
        self.factory, self.source = locate(name)

    @cached_property
    def sha256(self) -> str:
        hasher = hashlib.sha256()
        for tensor in self._network.state_dict().values():
            hasher.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy())
        return hasher.hexdigest()

    @cached_property
    def classes(self) -> int:
        return int(self.load()(torch.zeros(1, 3, 224, 224)).shape[1])

    def load(self, size: int | None = None) -> Classifier:
        return Classifier(copy.deepcopy(self._network)).cpu()

    @cached_property
    def _network(self) -> nn.Module:
        network = self.factory()
        if not isinstance(network, nn.Module):
            raise BenchmarkError(f"{self.name} must return a torch.nn.Module.")
        return network


def find_model(name: str) -> Model:
    if name in CATALOGUE:
        return HubModel(name, CATALOGUE[name])
    if name.startswith("timm:"):
        return HubModel(name, _timm_entry(name.removeprefix("timm:")))
    if ":" in name:
        return UserModel(name)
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


def _is_safetensors(path: Path) -> bool:
    try:
        with safe_open(path, "pt"):
            return True
    except SafetensorError:
        return False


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
