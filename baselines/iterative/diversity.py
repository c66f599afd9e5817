"""Input diversity (DI), the random transform of DIM that many later attacks use."""

import torch
import torch.nn.functional as F
from torch import Tensor


def enlarge_and_pad(images: Tensor, fill: float, outer: int = 330, swapped: bool = False) -> Tensor:
    """Enlarge images, and place them at random on a canvas `outer`/299 times their size.

    All images get the same size and position. `swapped` passes the margins in
    the order of Zhao et al.'s code, which gives a canvas that isn't square.
    """
    side = min(images.shape[-2:])
    canvas = max(side * outer // 299, side + 1)
    enlarged = int(torch.randint(side, canvas, ()))
    spare = canvas - enlarged
    left, top = torch.randint(spare, (2,)).tolist()
    size = [length * enlarged // side for length in images.shape[-2:]]
    right, bottom = spare - left, spare - top
    margins = (left, top, right, bottom) if swapped else (left, right, top, bottom)
    return F.pad(F.interpolate(images, size, mode="nearest"), margins, value=fill)
