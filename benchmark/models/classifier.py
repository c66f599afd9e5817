"""A network together with the preprocessing that it was trained with."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Classifier(nn.Module):
    """Takes fp32 RGB in [0, 1] and returns fp32 logits, whatever type its network runs in.

    Images are resized once, by `zoom`, and never cropped. A network that can take only one size
    names it as `side`.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        network: nn.Module,
        mean: Sequence[float] = (0, 0, 0),
        std: Sequence[float] = (1, 1, 1),
        zoom: float = 1,
        side: int | None = None,
    ) -> None:
        super().__init__()
        self.network, self.zoom, self.side = network, zoom, side
        self.dtype, self.layout = torch.float32, torch.contiguous_format
        self.passes = 0
        """How many images have gone through with a gradient to follow: an attack's cost."""
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        self.passes += len(images) * images.requires_grad
        size = tuple(self.side or round(length * self.zoom) for length in images.shape[-2:])
        if size != images.shape[-2:]:
            images = F.interpolate(images, size, mode="bilinear", antialias=True)
        inputs = (images - self.mean) / self.std
        logits: Tensor = self.network(inputs.to(self.dtype, memory_format=self.layout))
        return logits.float()
