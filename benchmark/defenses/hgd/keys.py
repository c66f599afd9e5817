"""From timm's name for a tensor to its name in HGD's checkpoints, where the two differ."""

import re

RESNEXT_LAYERS = {
    "conv1": "0.0.0.0",
    "bn1": "0.0.0.1",
    "conv2": "0.0.0.3",
    "bn2": "0.0.0.4",
    "conv3": "0.0.1",
    "bn3": "0.0.2",
    "downsample": "0.1",
}
RESNEXT_STEM = {"conv1": "features.0", "bn1": "features.1", "fc": "fc"}

INCEPTION_BRANCHES = {
    "5[bcd]": ("branch1x1", "branch5x5", "branch3x3dbl", "branch_pool"),
    "6a": ("branch3x3", "branch3x3dbl"),
    "6[b-e]": ("branch1x1", "branch7x7", "branch7x7dbl", "branch_pool"),
    "7a": ("branch3x3", "branch7x7x3"),
    "7[bc]": ("branch1x1", "branch3x3", "branch3x3dbl", "branch_pool"),
}
"""The checkpoints number each block's branches, in this order."""
INCEPTION_FORKS = {
    "branch3x3_1": "branch1_0",
    "branch3x3_2a": "branch1_1",
    "branch3x3_2b": "branch1_2",
    "branch3x3dbl_1": "branch2_0",
    "branch3x3dbl_2": "branch2_1",
    "branch3x3dbl_3a": "branch2_2",
    "branch3x3dbl_3b": "branch2_3",
}
"""The layers of the last two blocks' forking branches."""


def resnext_key(key: str) -> str:
    top, rest = key.split(".", 1)
    if top in RESNEXT_STEM:
        return f"{RESNEXT_STEM[top]}.{rest}"
    block, layer, rest = rest.split(".", 2)
    return f"features.{int(top.removeprefix('layer')) + 3}.{block}.{RESNEXT_LAYERS[layer]}.{rest}"


def inception_key(key: str) -> str:
    top, rest = key.split(".", 1)
    if top == "fc":
        return f"classif.{rest}"
    kind, block, *_ = top.split("_")
    if kind == "Conv2d":
        return f"conv2d_{block}.{rest}"
    layer, rest = rest.split(".", 1)
    return f"{top}.{_inception_layer(block, layer)}.{rest}"


def _inception_layer(block: str, layer: str) -> str:
    if block in ("7b", "7c") and layer in INCEPTION_FORKS:
        return INCEPTION_FORKS[layer]
    [branches] = (names for blocks, names in INCEPTION_BRANCHES.items() if re.match(blocks, block))
    if layer == "branch_pool":
        return f"branch{branches.index(layer)}.1"  # The pool itself is layer 0.
    branch, _, place = layer.partition("_")
    return f"branch{branches.index(branch)}.{int(place or 1) - 1}"
