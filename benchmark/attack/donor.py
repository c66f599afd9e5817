"""The donor: a photo whose frequencies an attack copies into other images."""

from pathlib import Path

from torch import Tensor
from torchvision.transforms.v2.functional import center_crop

from benchmark.data.photos import Photo, prepare
from benchmark.data.sample import sample_photos

SAMPLE_CLASS = 243
"""Bull mastiff, the first of the sample photos."""


def donor_like(images: Tensor, file: Path | None) -> Tensor:
    """Return the photo in `file`, or the sample bull mastiff, at the size of `images`."""
    photo = Photo(file.parent, file.name) if file else sample_photos()[0]
    size = list(images.shape[-2:])
    donor: Tensor = center_crop(prepare([photo], max(size)), size)
    return donor.to(images.device) / 255
