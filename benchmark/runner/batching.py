"""Taking images through a network in batches that fit its memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch

from benchmark.errors import BenchmarkError


@dataclass
class Batcher:
    size: int
    """It is halved each time that the GPU runs out of memory, for the rest of the run."""

    def map[Result](
        self, work: Callable[[slice], Result], count: int, group: int | None = None
    ) -> Iterator[Result]:
        """Yield `work` of each batch of `count` rows. With `group`, the batch size is fixed."""
        return self.chain(lambda rows: [work(rows)], count, group)

    def chain[Result](
        self, work: Callable[[slice], Iterable[Result]], count: int, group: int | None = None
    ) -> Iterator[Result]:
        """Like `map`, for work that yields. After running out of memory, its batch starts again."""
        start = 0
        while start < count:
            size = min(group or self.size, count - start)
            try:
                yield from work(slice(start, start + size))
            except torch.OutOfMemoryError:
                if group or size == 1:
                    raise BenchmarkError(
                        f"The GPU has no room for {size} images, and this work can't take fewer at "
                        "once. Free its memory, lower the attack's `group`, or use --device cpu."
                    ) from None
                self.size = size // 2
                continue
            start += size
