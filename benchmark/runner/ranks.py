"""Sharing units among processes: torchrun's ranks, or unrelated runs on one cache.

They agree through the store alone, so any of them may die, join late or have another's speed.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest

from torch import Tensor

from benchmark.runner.units.unit import Tick, Unit


def rank() -> tuple[int, int]:
    """This process's place, and how many there are."""
    processes = int(os.environ.get("WORLD_SIZE", 1))
    return int(os.environ.get("RANK", 0)) % processes, processes


def perform(units: Sequence[Unit]) -> Iterator[tuple[Unit, Tick]]:
    """Get all of `units` into the store: first those that are free, then by waiting for others."""
    place, processes = rank()
    # Each starts in a stretch of its own, so that it loads few models.
    start = len(units) * place // processes
    pending = [unit for unit in (*units[start:], *units[:start]) if not unit.done]
    ahead: dict[Unit, Future[Tensor]] = {}
    with ThreadPoolExecutor(1) as reader:
        for wait in (False, True):
            queue, pending = pending, []
            for unit, following in zip_longest(queue, queue[1:]):
                with unit.workshop.store.claim(unit.key, wait) as claimed:
                    if unit.done:
                        yield unit, Tick(1, resumed=True)
                    elif not claimed:
                        pending.append(unit)
                    else:
                        pixels = ahead[unit].result() if unit in ahead else unit.pixels()
                        ahead = {following: reader.submit(following.pixels)} if following else {}
                        yield unit, Tick(0)
                        yield from ((unit, tick) for tick in unit.compute(pixels))
