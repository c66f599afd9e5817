"""Taking images through a network in batches that fit its memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from benchmark.errors import BenchmarkError, is_out_of_memory


@dataclass
class Batcher:
    size: int
    """It is halved each time that memory runs out, for the rest of the run."""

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
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if group or size == 1:
                    raise BenchmarkError(
                        f"Memory has no room for {size} images, and this work can't take fewer at "
                        "once. Free some, lower --size or the attack's `group`, or change --device."
                    ) from None
                self.size = size // 2
                continue
            start += size
