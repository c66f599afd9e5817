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
    left, top = torch.randint(canvas - enlarged, (2,)).tolist()
    # These lengths are for the shorter side. Those of the longer one are in proportion.
    height, width = images.shape[-2:]
    size = height * enlarged // side, width * enlarged // side
    left, top = width * left // side, height * top // side
    right, bottom = width * canvas // side - size[1] - left, height * canvas // side - size[0] - top
    margins = (left, top, right, bottom) if swapped else (left, right, top, bottom)
    return F.pad(F.interpolate(images, size, mode="nearest"), margins, value=fill)
