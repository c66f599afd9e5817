"""Loading images as tensors, and checking the tensors and classes that a caller passes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from benchmark.attack.budget import ROUNDING_SLACK
from benchmark.data.classes import Classes
from benchmark.data.photos import Photo, prepare
from benchmark.data.sets import open_set
from benchmark.errors import BenchmarkError
from benchmark.models.model import Model
from benchmark.models.torch_state import default_torch_state
from benchmark.runner.pairs import NO_LABEL

Class = int | str
ClassOrClasses = Class | Sequence[Class] | Tensor


@default_torch_state()
def load(
    data: str | Path = "sample", count: int = 1000, size: int = 224, classes: Sequence[str] = ()
) -> tuple[Tensor, Tensor]:
    """Return the first `count` images of a set, as N×3×size×size in [0, 1], and their labels.

    A photo with no label has −1. `classes` names a model's outputs, if they aren't ImageNet's.
    """
    if min(count, size) < 1:
        raise BenchmarkError(f"`count` and `size` must be 1 or more, not {min(count, size)}.")
    find = Classes.of(len(classes), classes).find if classes else None
    photos = open_set(str(data), "val", 0, find)[:count]
    labels = [NO_LABEL if photo.label is None else photo.label for photo in photos]
    return prepare(photos, size) / 255, torch.tensor(labels)


def as_pixels(images: Tensor) -> Tensor:
    """Return 8-bit images on the CPU. Floats are rounded, as saving them would do."""
    if not (isinstance(images, Tensor) and images.ndim == 4 and images.shape[1] == 3):
        raise BenchmarkError("Images must be a tensor of N×3×H×W. Permute or unsqueeze yours.")
    if not len(images):
        raise BenchmarkError("There are no images.")
    images = images.detach().cpu()
    if images.dtype == torch.uint8:
        return images.clone()  # Autograd can't use a tensor that was made in inference mode.
    low, high = images.min().item(), images.max().item()
    if not -ROUNDING_SLACK <= low <= high <= 1 + ROUNDING_SLACK:
        remedy = "Divide by 255" if low >= 0 else "Leave normalisation to the model"
        raise BenchmarkError(f"Images must be in [0, 1], not [{low:.3g}, {high:.3g}]. {remedy}.")
    return (images.float() * 255).round().byte()


def as_classes(given: ClassOrClasses, count: int, model: Model, lowest: int = 0) -> Tensor:
    """Return an index for each of `count` images, from one class for all or one for each."""
    values = given.tolist() if hasattr(given, "tolist") else given
    names = Classes.of(model.classes)
    listed = [values] * count
    if isinstance(values, Iterable) and not isinstance(values, str):
        listed = [*values]
    indices = [value if isinstance(value, int) else names.find(str(value)) for value in listed]
    if len(indices) != count:
        raise BenchmarkError(f"There are {count} images and {len(indices)} classes. Give one each.")
    if strays := [index for index in indices if not lowest <= index < model.classes]:
        raise BenchmarkError(f"{model.name} has classes 0 to {model.classes - 1}, not {strays[0]}.")
    return torch.tensor(indices)


def as_labels(given: ClassOrClasses | None, count: int, model: Model) -> Tensor:
    return as_classes(NO_LABEL if given is None else given, count, model, lowest=NO_LABEL)


def as_photos(pixels: Tensor, labels: Tensor, targets: Tensor | None) -> list[Photo]:
    """A label that equals the target is dropped, since a run would leave that image out."""
    classes = [None] * len(pixels) if targets is None else targets.tolist()
    rows = enumerate(zip(pixels, labels.tolist(), classes, strict=True))
    return [
        Photo(Path(), f"image {row}", None if label in (NO_LABEL, target) else label, target, image)
        for row, (image, label, target) in rows
    ]
