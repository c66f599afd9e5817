"""What runs in a contender's process."""

import torch

from benchmark.data.photos import prepare
from benchmark.data.sample import sample_photos

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
IMAGES = 20 if DEVICE.type == "cuda" else 10
ROUNDS = 5 if DEVICE.type == "cuda" else 2
STEPS = 10 if DEVICE.type == "cuda" else 1
"""Of training, in a lap. On CUDA the first lap must be long enough to capture a graph."""
_entry = {}


def sample():
    """8-bit pixels, labels and targets, on the device."""
    photos = sample_photos()[:IMAGES]
    labels = torch.tensor([photo.label for photo in photos])
    targets = torch.tensor([62, 150, 426, 843] * 5)[:IMAGES]
    return [part.to(DEVICE) for part in (prepare(photos, 224), labels, targets)]


def enter(prepare, *arguments):
    _entry["work"], _entry["judge"] = prepare(*arguments)
    lap()


def lap():
    _entry["output"] = _entry["work"]()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()


def result():
    found = _entry["judge"](_entry["output"])
    _entry.clear()
    return found
