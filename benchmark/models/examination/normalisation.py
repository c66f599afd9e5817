"""Recognising a model that expects other inputs than RGB in [0, 1], by trying the usual ones."""

from collections.abc import Callable

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from benchmark.errors import is_out_of_memory
from benchmark.models.examination.sign_test import clearly_better
from benchmark.models.hardware import Hardware
from benchmark.models.model import Model

MEAN = torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1)
STD = torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1)
CAFFE_MEAN = torch.tensor([103.9, 116.8, 123.7]).view(3, 1, 1)

Transform = Callable[[Tensor], Tensor]
ALTERNATIVES: dict[str, Transform] = {
    "normalised with ImageNet's mean and deviation (FILE.onnx@imagenet)": lambda x: (
        (x - MEAN) / STD
    ),
    "scaled to [−1, 1] (FILE.onnx@inception)": lambda x: 2 * x - 1,
    "scaled to [0, 255]": lambda x: 255 * x,
    "in BGR order": lambda x: x.flip(1),
    "in BGR order and [0, 255], less Caffe's mean": lambda x: 255 * x.flip(1) - CAFFE_MEAN,
    "with ImageNet's normalisation undone, so it may be applied twice": lambda x: x * STD + MEAN,
    "scaled to [0.5, 1], so it may be scaled to [−1, 1] twice": lambda x: (x + 1) / 2,
}
MIN_GAINED, TRIED, BATCH, MAX_IMAGES = 3, 6, 10, 200


@torch.no_grad()
def wrong_normalisation(
    model: Model,
    predictions: Tensor,
    labels: Tensor,
    read: Callable[[Tensor], Tensor],
    device: torch.device,
) -> str:
    """Return an error message if the model is clearly more accurate on another kind of input."""
    wrong = (predictions != labels).nonzero()[:, 0]
    if len(wrong) < MIN_GAINED:
        return ""
    classifier = model.undefended.load().to(device)

    def judge(pixels: Tensor, rows: Tensor, transform: Transform) -> Tensor:
        """Return whether each image is classified correctly, and its label's log-probability."""
        try:
            with Hardware(device, "fp32").seeded(0):
                logits = classifier(transform(pixels / 255).to(device)).cpu()
        except Exception as error:
            if is_out_of_memory(error):
                raise
            # The model refuses inputs outside [0, 1].
            return torch.tensor([0, -torch.inf]).repeat(len(rows), 1)
        likelihood = logits.log_softmax(1).gather(1, labels[rows, None])[:, 0]
        return torch.stack([logits.argmax(1) == labels[rows], likelihood.nan_to_num(-1e9)], 1)

    # Try each alternative on a few misclassified images, and only the best one on all.
    rows = wrong[:TRIED]
    pixels = read(rows)
    scores = {name: judge(pixels, rows, f).sum(0).tolist() for name, f in ALTERNATIVES.items()}
    best = max(scores, key=scores.__getitem__)
    if scores[best][0] < 2:
        return ""
    plain, changed = torch.empty(0, 2), torch.empty(0, 2)
    for rows in torch.arange(min(len(labels), MAX_IMAGES)).split(BATCH):
        pixels = read(rows)
        plain = torch.cat([plain, judge(pixels, rows, lambda images: images)])
        changed = torch.cat([changed, judge(pixels, rows, ALTERNATIVES[best])])
        if changed[:, 0].sum() < plain[:, 0].sum() - 1:
            return ""
    gained = changed[:, 0].sum() - plain[:, 0].sum()
    # With few images a gain in accuracy isn't significant, but one in probability may be.
    is_large = gained >= max(MIN_GAINED, len(plain) / 10)
    if clearly_better(changed[:, 0], plain[:, 0]) or (
        is_large and clearly_better(changed[:, 1], plain[:, 1])
    ):
        return (
            f"It gets {changed[:, 0].mean():.0%} when its input is {best}. It is given RGB in "
            "[0, 1], so put its normalisation inside the model, once."
        )
    return ""
