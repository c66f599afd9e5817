"""Google Cloud Vision's label detection, as a victim (section 4.3 of the paper)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from benchmark.errors import BenchmarkError
from benchmark.files import digest
from benchmark.models.classifier import Classifier
from benchmark.models.model import Model
from benchmark.plugins import import_extra

NAME = "google-cloud-vision"
MAX_LABELS = 10
TIMEOUT_SECONDS = 60


class CloudVision(Model):
    name = origin = NAME
    title = "Cloud Vision"
    classes = 1000
    is_paid = True

    def __init__(self) -> None:
        self.vision = import_extra("google.cloud.vision", "cloud")

    @cached_property
    def sha256(self) -> str:
        return digest(NAME)  # Google doesn't say which model answers.

    def load(self, size: int | None = None) -> Classifier:
        raise BenchmarkError(f"{NAME} gives labels, not logits. Use it alone, as a victim.")

    def labels(self, png: bytes) -> list[str]:
        """Make one paid request. It isn't retried, so the user pays only what was announced."""
        try:
            reply = self.client.label_detection(
                {"content": png}, max_results=MAX_LABELS, retry=None, timeout=TIMEOUT_SECONDS
            )
            failure = reply.error.message or reply.error.code
        except Exception as error:  # Credentials, network and service raise different errors.
            failure = f"{type(error).__name__}: {error}"
        if failure:
            raise BenchmarkError(
                f"A request to {NAME} failed ({failure}). Check your credentials and quota, and "
                "run again: the replies so far are kept."
            )
        return [label.description for label in reply.label_annotations]

    @cached_property
    def client(self) -> Any:
        return self.vision.ImageAnnotatorClient(transport="rest")


def mentions(labels: Iterable[str], names: Sequence[str]) -> bool:
    """Return whether a label is a name or its last word: 'Snake' matches 'rock snake'."""
    accepted = {form for name in map(str.casefold, names) for form in (name, name.split()[-1])}
    return any(label.casefold() in accepted for label in labels)
