"""A whole training step as one CUDA graph: its crops, both passes and the optimiser.

A step is about 2,000 small kernels, which Python launches more slowly than the GPU runs them.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from benchmark.models.fast.graphs import garbage_collection_paused

STEPS_BEFORE_CAPTURE = 3
"""The first steps set up the optimiser's state and the GPU's libraries, which a graph can't do."""


class StepGraph:
    """Captures a training step as a CUDA graph, and replays it.

    Each instance has its own CUDA stream, so several generators can train at the same time.
    """

    def __init__(self, step: Callable[[Tensor], int], device: torch.device) -> None:
        """`step` takes the factor on the learning rate, and returns its number of images."""
        self.step, self.stream = step, torch.cuda.Stream(device)
        self.lr_scale = torch.zeros((), device=device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.key: Hashable = None
        self.steps = 0  # Since `key` last changed.
        self.images = 0  # In one step. A replay returns nothing, so this is kept from before.

    def __call__(self, lr_scale: float, key: Hashable) -> int:
        """Start a step without waiting for its end, and return its number of images.

        `key` has the values that a graph holds fixed. When it changes, the step is captured again.
        """
        self.stream.synchronize()
        self.stream.wait_stream(torch.cuda.current_stream())
        if key != self.key:
            self.key, self.graph, self.steps = key, None, 0
        with torch.cuda.stream(self.stream):
            self.lr_scale.fill_(lr_scale)
            if self.steps == STEPS_BEFORE_CAPTURE:
                self.graph = torch.cuda.CUDAGraph()
                with garbage_collection_paused(), torch.cuda.graph(self.graph, stream=self.stream):
                    self.step(self.lr_scale)
            if self.graph:
                self.graph.replay()
            else:
                self.images = self.step(self.lr_scale)
        self.steps += 1
        return self.images
