"""One image file: reading it as a viewer shows it, naming its content, and preparing it."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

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

Result = TypeVar("Result")

# Pillow warns from 89 megapixels, which is within our own limit.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class Photo(NamedTuple):
    folder: Path
    name: str
    """Its path within the folder."""
    label: int | None = None
    target: int | None = None
    """Its own target, where the label table gives one."""


def prepare(photos: Sequence[Photo], size: int) -> Tensor:
    """8-bit N×3×size×size: the shorter side resized to `size`, then the centre cropped."""
    pixels = torch.empty(len(photos), 3, size, size, dtype=torch.uint8)

    def fill(index: int) -> None:
        square = transforms.center_crop(transforms.resize(decode(photos[index]), [size]), [size])
        pixels[index] = transforms.pil_to_tensor(square)

    _in_parallel(fill, len(photos))
    return pixels


def content_digests(photos: Sequence[Photo]) -> list[str]:
    """Hashes of the pixels, which a copy keeps under any name. Also proves that each decodes."""

    def content_digest(index: int) -> str:
        image = decode(photos[index])
        return hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()[:16]

    return _in_parallel(content_digest, len(photos))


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
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _in_parallel(function: Callable[[int], Result], count: int) -> list[Result]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(function, range(count)))
