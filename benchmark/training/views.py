"""Random transforms that draw once for each image, on its device. torchvision's draw per batch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def random_crops(photos: Tensor, chosen: Tensor, side: int) -> Tensor:
    """Return a random crop of each `chosen` square photo, half of them flipped."""
    every_crop = photos.unfold(2, side, 1).unfold(3, side, 1)  # A view, which takes no memory.
    top, left = torch.randint(every_crop.shape[2], (2, len(chosen)), device=photos.device)
    crops = every_crop[chosen, :, top, left]
    is_flipped = torch.rand(len(chosen), 1, 1, 1, device=photos.device) < 0.5
    return torch.where(is_flipped, crops.flip(3), crops)


def random_affine(images: Tensor, zooms: tuple[float, float], degrees: float) -> Tensor:
    """Zoom, rotate, shift and perhaps flip each image, filling with black."""
    draws = torch.rand(5, len(images), device=images.device)
    scale = 1 / (zooms[0] * (zooms[1] / zooms[0]) ** draws[0])
    angle, flip, x, y = 2 * draws[1:] - 1
    cos, sin = (scale * f(angle * math.radians(degrees)) for f in (torch.cos, torch.sin))
    max_shift = (1 - scale).abs()
    rows = cos * flip.sign(), -sin, x * max_shift, sin * flip.sign(), cos, y * max_shift
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(images.shape), False)
    return F.grid_sample(images, grid, align_corners=False)
