"""Which images are attacked towards which targets, and their division into shards."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, groupby
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from benchmark.data.classes import Classes
from benchmark.data.photos import ImageInfo, Photo, prepare, read_info
from benchmark.data.sets import open_set, pending_download
from benchmark.errors import BenchmarkError
from benchmark.experiments.protocol import Protocol
from benchmark.files import digest, require_utf8

SHARD_SIZE = 20
NO_LABEL = -1


class Pair(NamedTuple):
    photo: Photo
    content: str
    target: int
    """For an untargeted goal, its label."""
    shape: tuple[int, int]
    """The height and width at which it is attacked."""

    @property
    def label(self) -> int:
        return NO_LABEL if self.photo.label is None else self.photo.label


@dataclass(frozen=True)
class Shard:
    """Up to 20 pairs of an image and a target, all of one shape."""

    pairs: Sequence[Pair]

    @property
    def size(self) -> int:
        return min(self.pairs[0].shape)

    @cached_property
    def key(self) -> str:
        return digest([(pair.content, pair.label, pair.target, pair.shape) for pair in self.pairs])

    def pixels(self, rows: slice = slice(None)) -> Tensor:
        return prepare([pair.photo for pair in self.pairs[rows]], self.size, self.pairs[0].shape)

    def labels(self) -> Tensor:
        return torch.tensor([pair.label for pair in self.pairs])

    def targets(self) -> Tensor:
        return torch.tensor([pair.target for pair in self.pairs])


@dataclass(frozen=True)
class Selection:
    pairs: list[Pair]
    set_size: int
    left_out: int
    """The number of pairs whose target is the image's true class."""
    unpaired: list[Pair]
    """The images that have no other pair. They aren't attacked, but count in clean accuracy."""

    @property
    def targets(self) -> list[int]:
        return sorted({pair.target for pair in self.pairs})

    @cached_property
    def shards(self) -> list[Shard]:
        return shards_of(self.pairs)

    @cached_property
    def labelled(self) -> list[Pair]:
        """Each image that has a label, once, with that label in place of a target."""
        images = {pair.photo: pair for pair in (*self.pairs, *self.unpaired)}
        return [p._replace(target=p.label) for p in images.values() if p.label != NO_LABEL]


def shards_of(pairs: Sequence[Pair]) -> list[Shard]:
    runs = (run for _, run in groupby(pairs, lambda pair: pair.shape))
    return [Shard(batch) for run in runs for batch in batched(run, SHARD_SIZE)]


def select_pairs(
    protocol: Protocol,
    classes: Classes,
    class_count: int,
    dry_run: bool = False,
    photos: Sequence[Photo] = (),
) -> Selection:
    """`photos` that were passed from Python take the place of the protocol's set."""
    rows, size = protocol.rows, protocol.size
    if is_made_up := dry_run and pending_download(protocol.data):
        # Enough to count the work, without downloading anything.
        everything = [Photo(Path(), str(row), label=0, target=0) for row in range(1000)]
        infos = [ImageInfo(photo.name, size, size) for photo in everything[rows]]
    else:
        everything = list(photos) or open_set(protocol.data, "val", protocol.seed, classes.find)
        infos = read_info(everything[rows])
    for photo in everything[rows]:
        require_utf8(photo.name)
    if protocol.images and rows.stop > len(everything):
        raise BenchmarkError(
            f"--images {protocol.images} asks for more than the {len(everything)} images of "
            f"{protocol.data}. Ask for fewer, or give a larger set as --data."
        )
    by_shape: dict[tuple[int, int], list[list[Pair]]] = {}
    for row, (photo, found) in enumerate(zip(everything[rows], infos, strict=True), rows.start):
        shape = (size, size) if protocol.crop else found.shape_at(size)
        targets = _targets(protocol, row, photo, class_count)
        by_shape.setdefault(shape, []).append(
            [Pair(photo, found.content, t, shape) for t in targets]
        )
    # In this order, shards are full and hold different photos, which attacks such as CFM mix.
    blocks = (block for same in by_shape.values() for block in batched(same, SHARD_SIZE))
    pairs = [pair for block in blocks for turn in zip(*block, strict=True) for pair in turn]
    keeps_all = is_made_up or protocol.goal == "untargeted"
    kept = [pair for pair in pairs if keeps_all or pair.target != pair.label]
    if not kept:
        raise BenchmarkError("Every image already shows its target. Choose another --target.")
    paired = {pair.photo for pair in kept}
    unpaired = [pair for pair in pairs if pair.photo not in paired]
    return Selection(kept, len(everything), len(pairs) - len(kept), unpaired)


def _targets(protocol: Protocol, row: int, photo: Photo, class_count: int) -> Sequence[int]:
    """`row` counts from the start of the set, so that an image keeps its target in any slice."""
    if protocol.goal == "untargeted":
        return [NO_LABEL if photo.label is None else photo.label]
    match protocol.assignment:
        case "all":
            return protocol.targets
        case "rotate":
            return [protocol.targets[row % len(protocol.targets)]]
        case "random":
            targets = protocol.targets
            if len(targets) == class_count:  # Then any wrong class will do.
                targets = tuple(target for target in targets if target != photo.label)
            return [random.Random(f"{protocol.seed} {row}").choice(targets)]
        case "own" if photo.target is not None:
            return [photo.target]
    raise BenchmarkError(
        f"{photo.name} has no target. Name one with --target, or give its label table a 'target' "
        "column."
    )
