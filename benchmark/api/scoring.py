from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor, nn

from benchmark.api.images import ClassOrClasses, as_classes, as_pixels
from benchmark.errors import BenchmarkError
from benchmark.models.examination.accuracy import refuse_constant
from benchmark.models.torch_state import default_torch_state
from benchmark.models.user import UserModel
from benchmark.runner.context import RunContext
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.units.scoring import classify


@default_torch_state()
def score(
    images: Tensor,
    targets: ClassOrClasses,
    victims: Sequence[str | nn.Module] = ("resnet50", "densenet121", "inception_v3"),
    *,
    labels: ClassOrClasses = NO_LABEL,
    seed: int = 0,
    device: str = "auto",
) -> pd.DataFrame:
    """Return the percentage of `images` that each victim gives their target, and their label.

    An image whose label is its target is left out of `n`. Without labels, `accuracy` is NaN.
    """
    pixels, context = as_pixels(images), RunContext.create(device, "fp32")
    hardware = context.hardware
    count, side, lines = len(pixels), min(pixels.shape[2:]), []
    for victim in [victims] if isinstance(victims, str | nn.Module) else victims:
        if isinstance(victim, str):
            model = context.model(victim, side, seed, defenses={})
        else:
            model = UserModel(type(victim).__name__, victim, side)
        target_indices, label_indices = (
            as_classes(targets, count, model),
            as_classes(labels, count, model, NO_LABEL),
        )
        if not (kept := target_indices != label_indices).any():
            raise BenchmarkError("Every image already shows its target. Choose another.")
        classifier = model.prepare(side, hardware.device, torch.float32, fused=True)
        with hardware.seeded(seed):
            logits = classify(classifier, hardware.send(pixels), context.batcher, model.name)
        refuse_constant(model, logits.argmax(1))
        tasr, accuracy = (
            100 * (logits.argmax(1) == wanted)[kept].double().mean().item()
            for wanted in (target_indices, label_indices)
        )
        accuracy = torch.nan if NO_LABEL in label_indices else accuracy
        name = f"{model.name} (random)" if model.examination and model.is_random else model.name
        lines.append((name, int(kept.sum()), tasr, accuracy))
    return pd.DataFrame(lines, columns=["victim", "n", "tasr", "accuracy"]).set_index("victim")
