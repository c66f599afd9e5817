"""Two ways through a batch that can't be taken in one step."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]


def on_host(function: Callable[..., Array], images: Tensor, *arguments: Iterable[Any]) -> Tensor:
    """Maps Pillow's or SciPy's work over C×H×W arrays. Both let other threads run."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        results = list(pool.map(function, images.cpu().numpy(), *arguments))
    return torch.from_numpy(np.stack(results)).to(images.device)


def in_pieces(network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """For networks that keep 200 channels at full size, which is 70 MB an image for one layer."""
    count = 1 if images.device.type == "cpu" else 10
    return torch.cat([network(piece) for piece in images.split(count)])
