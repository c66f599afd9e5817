"""Checkpoints that have the layouts of HGD's and NRP's, and weights that mean nothing."""

from argparse import Namespace
from functools import cache
from math import prod

import torch

from benchmark.defenses.checkpoint import Checkpoint
from benchmark.defenses.hgd.members import DESIGNS, Member
from benchmark.defenses.nrp import ADDRESS, PURIFIERS


def checkpoints(folder):
    purifiers = [Checkpoint(folder, file, ADDRESS, build) for file, build in PURIFIERS.values()]
    return [*(Member(design, folder, True).checkpoint for design in DESIGNS), *purifiers]


def write_checkpoints(folder):
    """All six files, in the format of old PyTorch. Returns the folder, for `--weights`."""
    folder.mkdir(parents=True, exist_ok=True)
    for checkpoint in checkpoints(folder):
        save(made_up_state(checkpoint.layout), checkpoint.path)
    return folder


def save(state, path):
    """Wraps HGD's files as its training script does."""
    if path.suffix == ".ckpt":
        state = {"epoch": 1, "save_dir": "out", "args": Namespace(lr=0.1), "state_dict": state}
    torch.save(state, path, _use_new_zipfile_serialization=False)


def made_up_state(layout):
    """Layers of one shape share a tensor, which keeps the files small."""
    random = torch.Generator().manual_seed(0)

    @cache
    def tensor(shape, is_scale, gain):
        noise = 2 * torch.rand(shape, generator=random) - 1
        if len(shape) > 1:
            return noise * (gain / prod(shape[1:])) ** 0.5
        return 1 + noise / 4 if is_scale else noise / 10

    # The signal would fade in the Inceptions with the ResNets' gain, and explode the other way.
    return {
        key: tensor(shape, key.endswith(("weight", "var")), 6 if ".conv." in key else 2)
        for key, shape in layout.items()
    }
