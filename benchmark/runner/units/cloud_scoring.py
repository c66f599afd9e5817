"""The unit that shows one shard of images to a service that charges for each."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from benchmark.data.classes import Classes, imagenet
from benchmark.data.photos import png
from benchmark.errors import Damaged
from benchmark.files import digest, write_atomically
from benchmark.models.cloud import CloudVision, mentions
from benchmark.models.weights import tensor_digest
from benchmark.runner.pairs import NO_LABEL, Pair
from benchmark.runner.units.scoring import ScoringUnit
from benchmark.runner.units.unit import Progress, Unit

NEITHER = -1


@dataclass(eq=False)
class CloudScoringUnit(ScoringUnit):
    classes: Classes = field(default_factory=imagenet)

    @cached_property
    def key(self) -> str:
        inputs = self.victim.key, self.shard.key, self.crafted, self.classes.synonyms
        return "scores-" + digest(inputs, self.context.fingerprint(__file__))

    def reply_file(self, image: Tensor) -> Path:
        """Its name depends only on the image, so that no image is paid for twice."""
        name = digest(self.victim.model.name, list(image.shape), tensor_digest([image]))
        return self.context.store.folder / "replies" / f"{name}.json"

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        predictions = []
        for image, pair in zip(pixels, self.shard.pairs, strict=True):
            if not (file := self.reply_file(image)).exists():
                labels = cast(CloudVision, self.victim.model).labels(png(image))
                write_atomically(file, json.dumps(labels))
            predictions.append(self._predict(_read_reply(file), pair))
            yield Progress(len(predictions) / len(pixels))
        no_margin = torch.full((len(pixels),), torch.nan)
        result = {"prediction": torch.tensor(predictions), "margin": no_margin}
        self.context.store.write(self.key, result)

    def _predict(self, labels: list[str], pair: Pair) -> int:
        classes = (index for index in (pair.target, pair.label) if index != NO_LABEL)
        return next((c for c in classes if mentions(labels, self.classes.words(c))), NEITHER)


def _read_reply(file: Path) -> list[str]:
    try:
        return list(json.loads(file.read_bytes()))
    except ValueError as error:
        raise Damaged(file) from error


def paid_requests(units: Iterable[Unit]) -> int:
    """Return how many requests these units would make. Their images must be in the store."""
    pending = (unit for unit in units if isinstance(unit, CloudScoringUnit) and not unit.done)
    files = {unit.reply_file(image) for unit in pending for image in unit.pixels()}
    return sum(not file.exists() for file in files)
