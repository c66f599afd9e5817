"""Input diversity (DI), the random transform of DIM that later attacks took up."""

import torch
import torch.nn.functional as F
from torch import Tensor


def enlarge_and_pad(images: Tensor, fill: float) -> Tensor:
    """Enlarge square images by up to a tenth, and place them at random on a canvas that large.

    One draw serves the whole batch. At 299 px the canvas is 330 px; nothing is resized back.
    """
    side = images.shape[-1]
    canvas = max(side * 330 // 299, side + 1)
    enlarged = int(torch.randint(side, canvas, ()))
    spare = canvas - enlarged
    left, top = torch.randint(spare, (2,)).tolist()
    images = F.interpolate(images, enlarged, mode="nearest")
    return F.pad(images, (left, spare - left, top, spare - top), value=fill)
