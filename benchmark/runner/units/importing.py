"""The unit that takes in one shard of images crafted by other code, and checks them against ε."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

from benchmark.data.index import image_files
from benchmark.data.photos import Photo, content_digests, decode
from benchmark.data.png_names import match_pngs
from benchmark.errors import BenchmarkError
from benchmark.files import digest
from benchmark.runner.context import RunContext
from benchmark.runner.distortion import distortion
from benchmark.runner.pairs import Shard
from benchmark.runner.units.unit import Progress, Unit


@dataclass(eq=False)
class ImportUnit(Unit):
    context: RunContext
    shard: Shard
    crafted: Sequence[Photo]
    eps: int

    label = "Check the given images"

    @property
    def cost(self) -> float:
        return 0.2 * len(self.crafted)

    @cached_property
    def key(self) -> str:
        inputs = self.shard.key, content_digests(self.crafted), self.eps
        return "images-" + digest(inputs, self.context.fingerprint(__file__))

    def pixels(self) -> Tensor:
        return self.shard.pixels()

    def compute(self, pixels: Tensor) -> Iterator[Progress]:
        crafted = torch.stack([*map(self._read, self.crafted, pixels)])
        self.context.store.write(self.key, distortion(crafted, pixels) | {"pixels": crafted})
        yield Progress(1)

    def _read(self, photo: Photo, clean: Tensor) -> Tensor:
        path, remedy = photo.folder / photo.name, "the clean images as your code saved them"
        crafted: Tensor = pil_to_tensor(decode(photo))
        if crafted.shape != clean.shape:
            raise BenchmarkError(
                f"{path} is {crafted.shape[2]}×{crafted.shape[1]} px, and its clean image "
                f"{clean.shape[2]}×{clean.shape[1]}. Score one size at a time, and give {remedy}."
            )
        if (distance := (crafted.int() - clean).abs().max()) > self.eps:
            raise BenchmarkError(
                f"{path} is {distance} grey levels from its clean image, beyond ε = {self.eps}. "
                f"Save it as PNG, raise --eps, or give {remedy} as --data."
            )
        return crafted


def plan_imports(context: RunContext, folder: Path, shards: list[Shard], eps: int) -> list[Unit]:
    clean = [pair.photo.name for shard in shards for pair in shard.pairs]
    names = match_pngs(clean, folder, image_files(folder))
    return [
        ImportUnit(context, shard, [Photo(folder, names[p.photo.name]) for p in shard.pairs], eps)
        for shard in shards
    ]
