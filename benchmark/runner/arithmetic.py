"""Counting arithmetic, which unlike time is the same on every machine."""

from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode


def teraflop(work: Callable[[], object]) -> float:
    """In its convolutions and matrix products. A multiply-add counts as two."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        work()
    return int(counter.get_total_flops()) / 1e12
