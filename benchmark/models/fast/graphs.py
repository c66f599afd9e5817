"""A surrogate's forward and backward passes as CUDA graphs.

A fast GPU finishes each layer before Python has launched the next. A graph launches them all at
once. It reuses its buffers, so each forward pass must be followed by its one backward pass.
"""

import gc
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn

CALLS_BEFORE_CAPTURE = 8
"""A capture costs about this many passes, so it waits until a shape has been seen as often."""

Forward = Callable[[Tensor], Tensor]


def replay_as_graphs(network: nn.Module) -> None:
    network.forward = _Replayed(network.forward)


def free_dropped_graphs() -> None:
    """Free unused graphs. Their networks are in reference cycles, so that takes a collection."""
    torch.cuda.synchronize()  # The GPU may still be replaying one.
    gc.collect()


@contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Pause it during a capture, which CUDA aborts if another graph is freed."""
    free_dropped_graphs()
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Replayed:
    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        # PyTorch warms a graph up on one stream and captures it on another, then warns of that.
        torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
        self.calls: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, Forward] = {}

    def __call__(self, inputs: Tensor) -> Tensor:
        # Graphs can't be nested, and a whole training step may be being captured.
        if not inputs.requires_grad or torch.cuda.is_current_stream_capturing():
            return self.forward(inputs)
        self.calls[inputs.shape] += 1
        if self.calls[inputs.shape] == CALLS_BEFORE_CAPTURE:
            self.graphs[inputs.shape] = self._capture(inputs.detach().clone().requires_grad_())
        return self.graphs.get(inputs.shape, self.forward)(inputs)

    def _capture(self, sample: Tensor) -> Forward:
        # The shapes take turns, so they can share a pool. But a pool can't be used again once all
        # of its graphs have been dropped, as they are when the first capture runs out of memory.
        if not self.graphs:
            self.pool = torch.cuda.graph_pool_handle()
        with garbage_collection_paused():
            graphed = torch.cuda.make_graphed_callables(self.forward, (sample,), pool=self.pool)
        return cast(Forward, graphed)
