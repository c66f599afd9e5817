"""A photo that an attack takes something from."""

from pathlib import Path

from torch import Tensor
from torchvision.transforms.v2.functional import center_crop

from benchmark.data.photos import Photo, prepare
from benchmark.data.sample import sample_photos

SAMPLE_CLASS = 243
"""Bull mastiff, the first of the sample photos."""


def donor_like(images: Tensor, file: Path | None) -> Tensor:
    """The photo in `file`, or the sample bull mastiff, prepared as `images` were."""
    photo = Photo(file.parent, file.name) if file else sample_photos()[0]
    size = list(images.shape[-2:])
    donor: Tensor = center_crop(prepare([photo], max(size)), size)
    return donor.to(images.device) / 255
