"""Sharing units among processes: torchrun's ranks, or unrelated runs on one cache.

They communicate only through the store, so any of them may stop, start late or run slower.
"""

import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice, zip_longest

from torch import Tensor

from benchmark.runner.reader import reader_thread
from benchmark.runner.units.unit import Progress, Unit

type Events = Generator[tuple[Unit, Progress]]


def rank() -> tuple[int, int]:
    """Return this process's index, and the number of processes."""
    processes = int(os.environ.get("WORLD_SIZE", 1))
    return int(os.environ.get("RANK", 0)) % processes, processes


def perform(units: Sequence[Unit]) -> Events:
    """Compute the `units` that the store lacks, and yield their progress.

    The first pass skips units that another process has locked. The second waits for each lock.
    """
    index, processes = rank()
    # Each process starts at a different unit, so that it loads few models.
    start = len(units) * index // processes
    pending = [unit for unit in (*units[start:], *units[:start]) if not unit.done]
    if not pending:
        return
    units_per_process = math.ceil(len(pending) / processes)
    at_once = min(units_per_process, min(unit.at_once for unit in pending))
    prefetched: dict[Unit, Future[Tensor]] = {}

    def compute(unit: Unit, following: Unit | None, wait: bool) -> Events:
        with unit.context.store.claim(unit.key, wait) as claimed:
            if unit.done:
                yield unit, Progress(1, resumed=True, finished=True)
            elif not claimed:
                pending.append(unit)  # For the second pass.
            else:
                pixels = prefetched[unit].result() if unit in prefetched else unit.pixels()
                prefetched.clear()
                if following:
                    prefetched[following] = reader.submit(following.pixels)
                yield unit, Progress(0)
                yield from ((unit, progress) for progress in unit.compute(pixels))
                yield unit, Progress(1, finished=True)

    with reader_thread() as reader:
        for wait in (False, True):
            queue, pending = pending, []
            jobs = (
                compute(unit, following, wait) for unit, following in zip_longest(queue, queue[1:])
            )
            # Wait for one unit at a time: holding a lock while waiting for another can deadlock.
            yield from _take_turns(jobs, 1 if wait else at_once)


def _take_turns(jobs: Iterator[Events], at_once: int) -> Events:
    """Yield an event from each running job in turn. When one ends, start the next."""
    running = deque(islice(jobs, at_once))
    try:
        while running:
            if event := next(running[0], None):
                yield event
                running.rotate(-1)
            else:
                running.popleft()
                if next_job := next(jobs, None):
                    running.append(next_job)
    finally:  # After an error, the other jobs must release their locks.
        for job in running:
            job.close()
