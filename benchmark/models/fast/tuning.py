"""Folding batch norm, and choosing which of the other speed-ups a network gets."""

import copy
from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d
from timm.models.densenet import DenseTransition
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from benchmark.models.classifier import Classifier
from benchmark.models.fast.convolution import freeze_convolutions
from benchmark.models.fast.dense import fuse_dense_blocks
from benchmark.models.fast.graphs import replay_as_graphs
from benchmark.models.fast.packing import can_pack
from benchmark.models.fast.residual import fuse_residual_blocks
from benchmark.models.fast.stem import speed_up_stem

PROBE_SIDE = 224


def tuned(
    classifier: Classifier,
    device: torch.device,
    dtype: torch.dtype,
    fused: bool = False,
    size: int | None = None,
) -> Classifier:
    """Return a copy with batch norm folded, and its network in `dtype` and the faster layout.

    If it is `fused`, whole blocks are fused too, and on CUDA it is replayed as graphs.
    `size` is a side of images that it is known to take.
    """
    fast = copy.deepcopy(classifier)
    fold_batch_norms(fast.network)
    # Folding assumes that layers run in the order in which they were declared, so check it.
    # Only the catalogue's networks are fused, and the tests check those.
    if not (fused or _agree(fast, classifier, size or PROBE_SIDE)):
        fast = copy.deepcopy(classifier)
    fast.requires_grad_(False)
    if fused:
        pool_first(fast.network)
        fuse_dense_blocks(fast.network, device, dtype)
    # On a GPU, only tensor cores gain from channels last, and true fp32 doesn't use them.
    channels_first = device.type == "cuda" and dtype == torch.float32
    fast.dtype = dtype
    fast.layout = torch.contiguous_format if channels_first else torch.channels_last
    fast.network.to(dtype=dtype)
    for tensor in (*fast.network.parameters(), *fast.network.buffers()):
        if tensor.ndim == 4:  # `to` would also try those with five axes, and fail.
            tensor.data = tensor.data.to(memory_format=fast.layout)
    if can_pack(device, dtype):
        if fused:
            fuse_residual_blocks(fast.network)
        freeze_convolutions(fast.network)
        speed_up_stem(fast.network)
    if device.type == "cuda" and fused:
        replay_as_graphs(fast.network)
    return fast.to(device)


def fold_batch_norms(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if (
                isinstance(conv, nn.Conv2d)
                and isinstance(norm, nn.BatchNorm2d)
                and norm.track_running_stats
                and conv.out_channels == norm.num_features
            ):
                activation = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, activation)


def pool_first(network: nn.Module) -> None:
    """Swap each pooling with the layer before it, where that gives the same result for less."""
    for parent in list(network.modules()):
        for (first_name, first), (pool_name, pool) in pairwise(list(parent.named_children())):
            after_relu = isinstance(first, nn.ReLU) and isinstance(pool, nn.MaxPool2d)
            in_transition = isinstance(parent, DenseTransition) and isinstance(pool, nn.AvgPool2d)
            if after_relu or in_transition:
                setattr(parent, first_name, pool)
                setattr(parent, pool_name, first)


def _agree(first: Classifier, second: Classifier, side: int) -> bool:
    probe = torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0))
    expected = second(probe)
    return bool((first(probe) - expected).abs().max() <= 1e-3 * expected.abs().max())
