from contextlib import closing
from functools import lru_cache
from itertools import pairwise
from math import ceil
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor

from baselines.iterative.averaging import mean
from baselines.iterative.cfm import MixupAttack
from baselines.iterative.loop import State, View
from baselines.iterative.objective import AttackWithObjective
from benchmark.attack.fields import Steps

MEAN_COLOUR = (0.485, 0.456, 0.406)
"""ImageNet's."""
MOST_SHRUNK = 29 / 299
"""The largest share of a side that input diversity takes away."""

Cell = tuple[slice, slice]
"""Its rows and its columns."""
WHOLE_IMAGE = slice(None), slice(None)


class Everywhere(AttackWithObjective):
    """Logits on the whole image, and on random cells of a grid with everything else painted over.

    Zeng et al., Everywhere Attack: Attacking Locally and Globally to Boost Targeted
    Transferability, AAAI 2025. https://arxiv.org/abs/2501.00707
    """

    title = "Everywhere"

    steps: Steps = 200
    swapped_margins: Literal[False] = False
    grid: int = Field(4, ge=1, le=32)
    """The number of cells along each side."""
    cells: int = Field(9, ge=0, validate_default=True)
    """How many of them a step attacks."""

    @field_validator("cells")
    @classmethod
    def _fit_the_grid(cls, cells: int, info: ValidationInfo) -> int:
        if "grid" in info.data and cells > info.data["grid"] ** 2:
            raise ValueError(f"The grid has only {info.data['grid'] ** 2} cells")
        return cells

    def gradient(self, state: State) -> Tensor:
        height, width = state.images.shape[2:]
        shrink = self._draw_shrink(height, width)
        cells = [WHOLE_IMAGE, *self._draw_cells(height, width)]
        return mean(self.cell_gradient(state, cell, shrink) for cell in cells)

    def cell_gradient(self, state: State, cell: Cell, shrink: View) -> Tensor:
        return state.gradient_through(lambda images: keep_only(cell, shrink(images)))

    def transform(self, images: Tensor) -> Tensor:
        """Do nothing: a step's views share one draw of input diversity, which `gradient` makes."""
        return images

    def _draw_cells(self, height: int, width: int) -> list[Cell]:
        rows, columns = _strips(height, self.grid), _strips(width, self.grid)
        cells = [(row, column) for row in rows for column in columns]
        return [cells[index] for index in torch.randperm(len(cells))[: self.cells].tolist()]

    def _draw_shrink(self, height: int, width: int) -> View:
        """Return the authors' input diversity, which shrinks images and pads them to their size."""
        if torch.rand(()) >= self.diversity:
            return lambda images: images
        side = min(height, width)
        shrunk = side - 1 - int(torch.randint(max(1, round(MOST_SHRUNK * side)), ()))
        size = [max(1, length * shrunk // side) for length in (height, width)]
        below, beside = height - size[0], width - size[1]
        top, left = (int(torch.randint(spare + 1, ())) for spare in (below, beside))
        margins = left, beside - left, top, below - top
        return lambda images: F.pad(F.interpolate(images, size), margins, value=self.fill)

    def passes_per_step(self) -> int:
        return 1 + self.cells


class EverywhereCFM(Everywhere, MixupAttack):
    """Everywhere with CFM's mixup: each view is mixed with the same view of a clean image."""

    title = "Everywhere-CFM"

    grid: int = Field(3, ge=1, le=32)
    cells: int = Field(4, ge=0, validate_default=True)

    def cell_gradient(self, state: State, cell: Cell, shrink: View) -> Tensor:
        # The clean features are computed again each time. Those of all views would take gigabytes.
        with closing(self.mixup(state.model, keep_only(cell, state.batch.images))):
            return state.gradient_through(lambda images: shrink(keep_only(cell, images)))


def keep_only(cell: Cell, images: Tensor) -> Tensor:
    """Paint everything outside `cell` in the mean colour."""
    rows, columns = cell
    painted = _mean_colour(images.device).expand_as(images).clone()
    painted[..., rows, columns] = images[..., rows, columns]
    return painted


def _strips(length: int, count: int) -> list[slice]:
    cuts = (ceil(length * index / count) for index in range(count + 1))
    return [slice(start, end) for start, end in pairwise(cuts)]


@lru_cache
def _mean_colour(device: torch.device) -> Tensor:
    """It is cached, because a copy to the GPU waits for the GPU."""
    return torch.tensor(MEAN_COLOUR, device=device).view(3, 1, 1)
