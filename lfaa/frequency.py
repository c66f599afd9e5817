"""The paper's frequency split (Equation 3)."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from benchmark.attack.filters import blur
from benchmark.gaussian import Padding

Sigma = Annotated[int, Field(ge=1, le=15)]


def low_pass(images: Tensor, k: int, padding: Padding = "reflect") -> Tensor:
    """W ∗ x, where W is the (4k + 1)×(4k + 1) Gaussian with σ = k.

    W is scaled to sum to 1. As printed it sums to 0.93, which would darken white by more than ε.
    """
    return blur(images, size=4 * k + 1, sigma=k, padding=padding)
