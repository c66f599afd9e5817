"""A six-class problem that is quick to attack: a class is a faint tint, ±red, ±green or ±blue."""

import numpy as np
import torch
from PIL import Image
from torch import nn

TINTS = torch.cat([torch.eye(3), -torch.eye(3)])
TINTED, SHARPER, SHIFTED, BLIND, LAYERED = (
    f"{__file__}:{name}" for name in ("tinted", "sharper", "shifted", "blind", "layered")
)


class Tint(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.weights = nn.Parameter(weights)
        self.dropout = nn.Dropout(0.9)  # Ruins the model if it is left in training mode.

    def forward(self, images):
        return self.dropout(images.mean((2, 3)) - 0.5) @ self.weights.T


def tinted():
    return Tint(60 * TINTS)


def sharper():
    return Tint(80 * TINTS)


def shifted():
    """Its classes count from 1."""
    return Tint(60 * TINTS.roll(1, 0))


def blind():
    return Tint(0 * TINTS)


def layered():
    """`tinted`, followed by a Linear layer that changes nothing, for attacks that need one."""
    last = nn.Linear(6, 6, bias=False)
    nn.init.eye_(last.weight)
    return nn.Sequential(tinted(), last)


def write_photos(folder, count, seed=0):
    """Noisy photos of the six classes in turn, and their label table."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    rows = ["file,label"]
    for index in range(count):
        pixels = 127.5 + 3 * TINTS[index % 6].numpy() + random.uniform(-12, 12, (80, 80, 3))
        Image.fromarray(pixels.round().astype(np.uint8)).save(folder / f"{index:02}.png")
        rows.append(f"{index:02}.png,{index % 6}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
    return folder


def work(run):
    """The kinds of unit that a run computed."""
    return {" ".join(line.split()[1:3]) for line in run.err.splitlines() if line.startswith("✓")}


def convolutional():
    """`tinted`, after a convolution that changes nothing, for code that needs a feature map."""
    first = nn.Conv2d(3, 3, 1, bias=False)
    nn.init.dirac_(first.weight)
    return nn.Sequential(first, Tint(60 * TINTS).eval())
