"""Sharing units among processes: torchrun's ranks, or unrelated runs on one cache.

They communicate only through the store, so any of them may stop, start late or run slower.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest

from torch import Tensor

from benchmark.runner.units.unit import Progress, Unit


def rank() -> tuple[int, int]:
    """Return this process's index, and the number of processes."""
    processes = int(os.environ.get("WORLD_SIZE", 1))
    return int(os.environ.get("RANK", 0)) % processes, processes


def perform(units: Sequence[Unit]) -> Iterator[tuple[Unit, Progress]]:
    """Get all of `units` into the store: first those that are free, then by waiting for others."""
    index, processes = rank()
    # Each process starts at a different unit, so that it loads few models.
    start = len(units) * index // processes
    pending = [unit for unit in (*units[start:], *units[:start]) if not unit.done]
    prefetched: dict[Unit, Future[Tensor]] = {}
    with ThreadPoolExecutor(1) as reader:
        for wait in (False, True):
            queue, pending = pending, []
            for unit, following in zip_longest(queue, queue[1:]):
                with unit.context.store.claim(unit.key, wait) as claimed:
                    if unit.done:
                        yield unit, Progress(1, resumed=True)
                    elif not claimed:
                        pending.append(unit)
                    else:
                        pixels = prefetched[unit].result() if unit in prefetched else unit.pixels()
                        prefetched = (
                            {following: reader.submit(following.pixels)} if following else {}
                        )
                        yield unit, Progress(0)
                        yield from ((unit, progress) for progress in unit.compute(pixels))
