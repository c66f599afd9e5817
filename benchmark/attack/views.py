"""Random views of training images, so that a pattern doesn't count on one scale or angle."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def random_crop(photo: Tensor, side: int) -> Tensor:
    top, left = torch.randint(photo.shape[-1] - side + 1, (2,)).tolist()
    crop = photo[:, top : top + side, left : left + side]
    return crop.flip(-1) if torch.rand(()) < 0.5 else crop


def random_affine(images: Tensor, zooms: tuple[float, float], degrees: float) -> Tensor:
    """Each image zoomed, turned, moved and perhaps mirrored, on black, by a draw of its own."""
    draws = torch.rand(5, len(images), device=images.device)
    span = 1 / (zooms[0] * (zooms[1] / zooms[0]) ** draws[0])
    turn, mirror, across, down = 2 * draws[1:] - 1
    cos, sin = (span * f(turn * math.radians(degrees)) for f in (torch.cos, torch.sin))
    room = (1 - span).abs()
    rows = cos * mirror.sign(), -sin, across * room, sin * mirror.sign(), cos, down * room
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(images.shape), False)
    return F.grid_sample(images, grid, align_corners=False)
