"""Reading image files: decoding them, hashing their pixels, and resizing them."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torchvision.transforms.v2 import functional as transforms

from benchmark.errors import BenchmarkError

SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".avif",
    ".ppm",
    ".pgm",
    ".heic",
    ".heif",
)
"""Pillow can't read HEIC. It is listed so that such a photo is refused, and not overlooked."""
MAX_MEGAPIXELS = 100
MAX_ASPECT = 50
LARGE_MEGAPIXELS = 16
STRIP_ROWS = 256
DECODERS = 8
"""The number of decoding threads. More would only wait for Python's global lock."""


# Pillow warns from 89 megapixels, which is within our own limit.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class Photo(NamedTuple):
    folder: Path
    name: str
    """Its path within the folder."""
    label: int | None = None
    target: int | None = None
    """Its own target, where the label table gives one."""
    pixels: Tensor | None = None
    """An 8-bit image that was passed from Python, and so has no file."""


class ImageInfo(NamedTuple):
    content: str
    """A hash of its pixels, which doesn't depend on the file's name."""
    height: int
    width: int

    def shape_at(self, size: int) -> tuple[int, int]:
        """Return its height and width after resizing its shorter side to `size`."""
        shorter = min(self.height, self.width)
        return size * self.height // shorter, size * self.width // shorter


def prepare(photos: Sequence[Photo], size: int, shape: tuple[int, int] | None = None) -> Tensor:
    """Return 8-bit images: the shorter side resized to `size`, then cropped to `shape`."""
    shape = shape or (size, size)
    pixels = torch.empty(len(photos), 3, *shape, dtype=torch.uint8)

    def cut(image: Image.Image) -> Tensor:
        centre = transforms.center_crop(transforms.resize(image, [size]), list(shape))
        return cast(Tensor, transforms.pil_to_tensor(centre))

    for index, image in enumerate(_map_decoded(cut, photos)):
        pixels[index] = image
    return pixels


def read_info(photos: Sequence[Photo]) -> list[ImageInfo]:
    """Return each photo's hash and size. A photo that can't be decoded raises an error."""

    def look(image: Image.Image) -> ImageInfo:
        content = hashlib.sha256(repr(image.size).encode())
        for _, strip in _strips(image):
            content.update(strip.tobytes())
        return ImageInfo(content.hexdigest()[:16], image.height, image.width)

    return list(_map_decoded(look, photos))


def content_digests(photos: Sequence[Photo]) -> list[str]:
    return [found.content for found in read_info(photos)]


def decode(photo: Photo) -> Image.Image:
    """Return the photo as upright 8-bit RGB, with white behind any transparency."""
    with _opened(photo) as image:
        if max(image.size) > MAX_ASPECT * min(image.size):
            path = photo.folder / photo.name
            raise BenchmarkError(f"{path} is too narrow: the limit is {MAX_ASPECT} to 1. Crop it.")
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "RGB" and not image.has_transparency_data:
            return image
        rgb, white = Image.new("RGB", image.size), _white_level(image)
        for top, strip in _strips(image):
            rgb.paste(_as_rgb(strip, white), (0, top))
        return rgb


def png(image: Tensor | Image.Image) -> bytes:
    picture = transforms.to_pil_image(image) if isinstance(image, Tensor) else image
    # Perturbed images hardly compress, so use the fastest level.
    picture.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _map_decoded[Result](
    function: Callable[[Image.Image], Result], photos: Sequence[Photo]
) -> Iterator[Result]:
    """Yield `function` of each decoded photo, in order. Large ones are decoded one at a time."""

    def if_small(photo: Photo) -> Result | None:
        with _opened(photo) as file:
            is_large = file.width * file.height > LARGE_MEGAPIXELS * 10**6
        return None if is_large else function(decode(photo))

    with ThreadPoolExecutor(min(DECODERS, os.cpu_count() or 1)) as pool:
        for photo, result in zip(photos, pool.map(if_small, photos), strict=True):
            yield function(decode(photo)) if result is None else result


@contextmanager
def _opened(photo: Photo) -> Iterator[Image.Image]:
    path = photo.folder / photo.name
    if photo.pixels is not None:
        yield transforms.to_pil_image(photo.pixels)
        return
    try:
        with Image.open(path) as file:
            if file.width * file.height >= MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield file
    except Image.DecompressionBombError:
        raise BenchmarkError(
            f"{path} is too large: the limit is {MAX_MEGAPIXELS} megapixels. Scale it down."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BenchmarkError(
            f"Can't read {path} ({error}). Save it again as 8-bit PNG or JPEG, or remove it."
        ) from error


def _strips(image: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    """Yield horizontal strips with their top rows, so that no step copies a whole large image."""
    for top in range(0, image.height, STRIP_ROWS):
        yield top, image.crop((0, top, image.width, min(top + STRIP_ROWS, image.height)))


def _white_level(image: Image.Image) -> int | None:
    """Return the value of white in a grey image of more than 8 bits, which Pillow would clip."""
    if not image.mode.startswith(("I", "F")):
        return None
    extremes = [(np.min(strip), np.max(strip)) for _, strip in _strips(image)]  # type: ignore[call-overload]
    low, high = np.min(extremes), np.max(extremes)
    if image.mode == "F" and 0 <= low <= high <= 1:
        return 1
    # Cameras keep 10 or 12 bits in 16, and such an image would come out nearly black.
    if image.mode != "F" and low >= 0 and (high == 0 or 2**12 <= high < 2**16):
        return 2**16 - 1
    raise ValueError(f"its values run from {low:g} to {high:g}, and it doesn't say which is white")


def _as_rgb(strip: Image.Image, white: int | None) -> Image.Image:
    if white:
        strip = Image.fromarray((np.asarray(strip) * (255 / white)).round().astype(np.uint8))
    if strip.has_transparency_data:
        strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
    return strip.convert("RGB")
