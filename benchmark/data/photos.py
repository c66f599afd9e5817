"""One image file: reading it as a viewer shows it, naming its content, and preparing it."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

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
DECODERS = 8
"""Threads. More would only queue for the interpreter's lock."""


# Pillow warns from 89 megapixels, which is within our own limit.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class Photo(NamedTuple):
    folder: Path
    name: str
    """Its path within the folder."""
    label: int | None = None
    target: int | None = None
    """Its own target, where the label table gives one."""


class Survey(NamedTuple):
    content: str
    """A hash of its pixels, which a copy keeps under any name."""
    height: int
    width: int

    def shape_at(self, size: int) -> tuple[int, int]:
        """With its shorter side at `size`."""
        shorter = min(self.height, self.width)
        return size * self.height // shorter, size * self.width // shorter


def prepare(photos: Sequence[Photo], size: int, shape: tuple[int, int] | None = None) -> Tensor:
    """8-bit images: the shorter side resized to `size`, and the centre `shape` or square cut."""
    shape = shape or (size, size)
    pixels = torch.empty(len(photos), 3, *shape, dtype=torch.uint8)

    def fill(index: int) -> None:
        resized = transforms.resize(decode(photos[index]), [size])
        pixels[index] = transforms.pil_to_tensor(transforms.center_crop(resized, list(shape)))

    _in_parallel(fill, len(photos))
    return pixels


def survey(photos: Sequence[Photo]) -> list[Survey]:
    """It also proves that each decodes."""

    def look(index: int) -> Survey:
        image = decode(photos[index])
        content = hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()[:16]
        return Survey(content, image.height, image.width)

    return _in_parallel(look, len(photos))


def content_digests(photos: Sequence[Photo]) -> list[str]:
    return [found.content for found in survey(photos)]


def decode(photo: Photo) -> Image.Image:
    """8-bit RGB, upright, with white behind any transparency."""
    path = photo.folder / photo.name
    try:
        with Image.open(path) as file:
            if file.width * file.height >= MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise BenchmarkError(
            f"{path} is too large: the limit is {MAX_MEGAPIXELS} megapixels. Scale it down."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BenchmarkError(
            f"Can't read {path} ({error}). Save it again as PNG or JPEG, or remove it."
        ) from error
    if max(image.size) > MAX_ASPECT * min(image.size):
        raise BenchmarkError(f"{path} is too narrow: the limit is {MAX_ASPECT} to 1. Crop it.")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def png(image: Tensor | Image.Image) -> bytes:
    picture = transforms.to_pil_image(image) if isinstance(image, Tensor) else image
    # Perturbed images hardly compress, so more effort would buy nothing.
    picture.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _in_parallel[Result](function: Callable[[int], Result], count: int) -> list[Result]:
    with ThreadPoolExecutor(min(DECODERS, os.cpu_count() or 1)) as pool:
        return list(pool.map(function, range(count)))
