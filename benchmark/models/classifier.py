"""A network together with the preprocessing that it was trained with."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmark.errors import BenchmarkError, is_out_of_memory


class Classifier(nn.Module):
    """Takes fp32 RGB in [0, 1] and returns fp32 logits, whatever type its network runs in.

    Images are resized once, by `zoom`, and never cropped. A network that can take only one size
    names it as `side`. One with more outputs than `classes` has its first ones dropped.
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
        classes: int = 0,
    ) -> None:
        super().__init__()
        self.network, self.zoom, self.side, self.classes = network, zoom, side, classes
        self.dtype, self.layout = torch.float32, torch.contiguous_format
        self.gradient_fault = ""
        """If it has no usable gradient, the error message for an attack that asks for one."""
        self.passes = 0
        """How many images that require a gradient it has seen. This measures an attack's cost."""
        self.pixels = 0
        """The total area of its inputs. Those that require a gradient count twice."""
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        self.count(images)
        size = self.input_size(images)
        if size != images.shape[-2:]:
            images = F.interpolate(images, size, mode="bilinear", antialias=True)
        inputs = (images - self.mean) / self.std
        try:
            logits: Tensor = self.network(inputs.to(self.dtype, memory_format=self.layout))
        except (RuntimeError, AssertionError) as error:
            if is_out_of_memory(error):
                raise
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise BenchmarkError(
                f"A model failed on {size[1]}×{size[0]} px images ({cause}). "
                "Choose another --size, or in training a larger training.crop."
            ) from error
        if logits.ndim == 1:  # A network that calls `squeeze` drops the axis of a batch of one.
            logits = logits[None]
        return logits[:, -self.classes :].float()

    def skip_rounding(self) -> None:
        """Stop rounding inputs to 8 bits, which hides small steps. Only defenses round them."""

    def count(self, images: Tensor) -> None:
        """Add a batch to `passes` and `pixels`."""
        if self.gradient_fault and images.requires_grad:
            raise BenchmarkError(self.gradient_fault)
        self.pixels += images[:, 0].numel()
        if images.requires_grad:
            self.passes += len(images)
            self.pixels += images[:, 0].numel()

    def input_size(self, images: Tensor) -> tuple[int, ...]:
        return tuple(self.side or round(length * self.zoom) for length in images.shape[-2:])
