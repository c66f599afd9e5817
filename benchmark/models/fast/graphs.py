"""A surrogate's forward and backward passes as CUDA graphs.

A fast GPU finishes each layer before Python has launched the next. A graph launches them all at
once. It reuses its buffers, so each forward pass must be followed by its one backward pass.
"""

from collections import Counter
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

CALLS_BEFORE_CAPTURE = 8
"""A capture costs about this many passes, so a shape must have come as often to earn one."""

Forward = Callable[[Tensor], Tensor]


def replay_as_graphs(network: nn.Module) -> None:
    network.forward = _Replayed(network.forward)


class _Replayed:
    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        # PyTorch warms a graph up on one stream and captures it on another, then warns of that.
        torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
        self.memory = torch.cuda.graph_pool_handle()  # The shapes take turns, so they can share.
        self.calls: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, Forward] = {}

    def __call__(self, inputs: Tensor) -> Tensor:
        if not inputs.requires_grad:
            return self.forward(inputs)
        self.calls[inputs.shape] += 1
        if self.calls[inputs.shape] == CALLS_BEFORE_CAPTURE:
            sample = inputs.detach().clone().requires_grad_()
            graphed = torch.cuda.make_graphed_callables(self.forward, (sample,), pool=self.memory)
            self.graphs[inputs.shape] = cast(Forward, graphed)
        return self.graphs.get(inputs.shape, self.forward)(inputs)
