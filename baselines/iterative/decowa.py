from functools import lru_cache, partial

import torch
from pydantic import Field
from scipy.interpolate import RBFInterpolator
from torch import Tensor

from baselines.iterative.averaging import mean
from baselines.iterative.loop import IterativeAttack, State
from baselines.iterative.transforms import pixel_centres, resample
from benchmark.attack.fields import Copies, Group

CONTROL_POINTS = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]


class DeCowA(IterativeAttack):
    """MI-FGSM on smoothly warped copies. Each random warp is first adjusted against the attack.

    Lin et al., Boosting Adversarial Transferability across Model Genus by Deformation-Constrained
    Warping, AAAI 2024. https://arxiv.org/abs/2402.03951
    """

    title = "DeCowA"

    copies: Copies = 20
    warp_step: float = Field(0.01, ge=0)
    """The size of the gradient step that adjusts a warp."""
    group: Group = 20
    """The number of images that share a warp, and whose mean loss adjusts it."""

    def gradient(self, state: State) -> Tensor:
        views = (partial(warp, offset=self._draw_offset(state)) for _ in range(self.copies))
        return mean(map(state.gradient_through, views))

    def _draw_offset(self, state: State) -> Tensor:
        offset = state.images.new_empty(2).uniform_(-1, 1).requires_grad_()
        warped = warp(state.images, offset)
        (slope,) = torch.autograd.grad(warped, offset, state.gradient_at(warped))
        return offset.detach() + self.warp_step * slope / len(warped)

    def passes_per_step(self) -> int:
        return 2 * self.copies

    def group_size(self) -> int:
        return self.group


def warp(images: Tensor, offset: Tensor) -> Tensor:
    """Apply the thin-plate spline that moves only the centre control point, by `offset` (x, y)."""
    positions, shares = _spline(*images.shape[2:], images.device)
    return resample(images, positions + shares * offset)


@lru_cache(maxsize=8)
def _spline(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return each pixel's position, and the share of the centre's offset by which it moves.

    The spline is linear in that offset, so it is solved once, for an offset of 1.
    """
    x, y = (pixel_centres(length, torch.device("cpu")) for length in (width, height))
    positions = torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)
    offsets = [float(point == (0, 0)) for point in CONTROL_POINTS]
    spline = RBFInterpolator(CONTROL_POINTS, offsets, kernel="thin_plate_spline")
    shares = torch.from_numpy(spline(positions.view(-1, 2).numpy())).view(height, width, 1)
    return positions.to(device), shares.to(device, torch.float32)
