"""timm's pretrained models, from huggingface.co."""

from functools import cached_property
from pathlib import Path

import timm
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open

from benchmark.errors import BenchmarkError, Unavailable
from benchmark.files import file_digest
from benchmark.models.batch_norm import correct_gradients
from benchmark.models.catalogue import CATALOGUE, Entry
from benchmark.models.classifier import Classifier
from benchmark.models.head import classes_of
from benchmark.models.model import Model

WEIGHTS_FILE = "model.safetensors"

# A huge value is how people turn this timeout off, but beyond 24 days the HTTP client overflows.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


class HubModel(Model):
    has_gradients = True
    sources = (Path(__file__),)

    def __init__(self, name: str, entry: Entry) -> None:
        config = timm.get_pretrained_cfg(entry.tag)
        if not (config and config.hf_hub_id):
            raise BenchmarkError(f"{name} isn't on huggingface.co. Load it in FILE.py:factory.")
        self.name, self.entry, self.config, self.repository = name, entry, config, config.hf_hub_id
        self.title, self.origin, self.cost = entry.title, entry.tag, entry.cost
        self.classes, self.notes = classes_of(config.num_classes)
        self.expected_sha256, self.is_users = entry.sha256 or "", name not in CATALOGUE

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

    def load(self, size: int | None = None) -> Classifier:
        overlay = {"file": str(self._weights), "custom_load": False}
        network = timm.create_model(self.origin, pretrained=True, pretrained_cfg_overlay=overlay)
        if self.is_users:
            correct_gradients(network)
        own = self.config.input_size[-1]
        side = own if self.config.fixed_input_size else None
        zoom = own / (size or own)
        return Classifier(network, self.config.mean, self.config.std, zoom, side, self.classes)

    def _cached(self) -> Path | None:
        found = try_to_load_from_cache(self.repository, WEIGHTS_FILE, revision=self.entry.revision)
        return Path(found) if isinstance(found, str) else None

    @cached_property
    def _weights(self) -> Path:
        try:
            return self._cached() or Path(
                hf_hub_download(self.repository, WEIGHTS_FILE, revision=self.entry.revision)
            )
        except Exception as error:  # The hub's client also raises its HTTP library's errors.
            raise self._unavailable(f"can't be downloaded ({_cause(error)})") from error

    def _unavailable(self, what: str) -> Unavailable:
        revision = f" --revision {self.entry.revision}" if self.entry.revision else ""
        # A model's own folder only links to its file, which the client keeps beside that folder.
        return Unavailable(
            f"The weights of {self.title} {what}. Try again, or run `hf download {self.repository} "
            f"{WEIGHTS_FILE}{revision} --cache-dir hub` elsewhere, and copy all that is in `hub` "
            "into the Hugging Face cache (~/.cache/huggingface/hub)."
        )


def _cause(error: BaseException) -> str:
    """Describe an error briefly, and without its URL, since reports get published."""
    error = error.__cause__ or error
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP {status}"
    return getattr(error, "strerror", None) or type(error).__name__


def _is_safetensors(path: Path) -> bool:
    try:
        with safe_open(path, "pt"):
            return True
    except SafetensorError:
        return False
