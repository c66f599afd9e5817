"""Recognising the same weights in two models, under any names and in any layout."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmark.models.head import classes_of


def tensor_digest(tensors: Iterable[Tensor]) -> str:
    hasher = hashlib.sha256()
    for tensor in tensors:
        hasher.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return hasher.hexdigest()


@dataclass(frozen=True)
class Weights:
    sizes: dict[str, int]
    """The number of values in each matrix or kernel, by a hash that ignores their order."""
    heads: set[str]
    """The hashes of possible last layers. An export may fold batch norm into the others."""

    @classmethod
    def of(cls, tensors: Iterable[Tensor], classes: int) -> "Weights":
        sizes, heads = {}, set()
        for tensor in tensors:
            is_binary_head = classes == 2 and tensor.ndim == 2 and tensor.squeeze().ndim == 1
            if not (tensor.is_floating_point() and (tensor.squeeze().ndim >= 2 or is_binary_head)):
                continue
            # In half precision, so that a copy in that type is recognised.
            values = tensor.detach().cpu().half().flatten().view(torch.int16).int() + 2**15
            key = tensor_digest([values.bincount()])
            sizes[key] = tensor.numel()
            has_classes = any(classes_of(length)[0] == classes for length in tensor.shape)
            if is_binary_head or (tensor.squeeze().ndim == 2 and has_classes):
                heads.add(key)
        return cls(sizes, heads)

    def overlap(self, other: "Weights") -> bool:
        """Return whether they have the same last layer, or one has half of the other's weights."""
        shared = sum(size for key, size in self.sizes.items() if key in other.sizes)
        smaller = min(sum(self.sizes.values()), sum(other.sizes.values()))
        return bool(self.heads & other.heads) or shared >= smaller / 2 > 0
