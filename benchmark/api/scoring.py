from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor, nn

from benchmark.api.images import ClassOrClasses, as_classes, as_labels, as_pixels
from benchmark.api.objects import check_model
from benchmark.errors import BenchmarkError
from benchmark.models.examination.accuracy import refuse_constant
from benchmark.models.lookup import check_classes
from benchmark.models.torch_state import default_torch_state
from benchmark.models.user import UserModel
from benchmark.runner.context import RunContext
from benchmark.runner.pairs import NO_LABEL
from benchmark.runner.units.scoring import classify


@default_torch_state()
def score(
    images: Tensor,
    targets: ClassOrClasses | None,
    victims: Sequence[str | nn.Module] = ("resnet50", "densenet121", "inception_v3"),
    *,
    labels: ClassOrClasses | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
) -> pd.DataFrame:
    """Return the percentage of `images` that each victim gives their target, and their label.

    An image whose label is its target is left out of `n`. Without labels, `accuracy` is NaN.
    With None for `targets`, the column `uasr` has the percentage that get a wrong class.
    """
    pixels, context = as_pixels(images), RunContext.create(device, "fp32")
    hardware = context.hardware
    count, side, lines = len(pixels), min(pixels.shape[2:]), []
    if not (listed := [victims] if isinstance(victims, str) or callable(victims) else [*victims]):
        raise BenchmarkError("There are no victims. Give at least one model.")
    for victim in listed:
        check_model(victim)
        if isinstance(victim, str):
            model = context.model(victim, side, seed, defenses={})
        else:
            model = UserModel(type(victim).__name__, victim, side)
        check_classes([model, *model.members], targets=())
        label_indices = as_labels(labels, count, model)
        target_indices = None if targets is None else as_classes(targets, count, model)
        if target_indices is None and NO_LABEL in label_indices:
            raise BenchmarkError("Untargeted success needs each image's label. Give `labels`.")
        if target_indices is not None and target_indices.equal(label_indices):
            raise BenchmarkError("Every image already shows its target. Choose another.")
        classifier = model.prepare(side, hardware.device, torch.float32, fused=True)
        with hardware.seeded(seed):
            logits = classify(classifier, hardware.send(pixels), context.batcher, model.name)
        refuse_constant(model, logits.argmax(1))
        name = f"{model.name} (random)" if model.examination and model.is_random else model.name
        lines.append({"victim": name, **_rates(logits.argmax(1), label_indices, target_indices)})
    return pd.DataFrame(lines).set_index("victim")


def _rates(predictions: Tensor, labels: Tensor, targets: Tensor | None) -> dict[str, float]:
    def percent(hits: Tensor) -> float:
        return 100 * hits.double().mean().item()

    is_right = predictions == labels
    if targets is None:
        return {"n": len(labels), "uasr": percent(~is_right), "accuracy": percent(is_right)}
    kept = targets != labels
    return {
        "n": int(kept.sum()),
        "tasr": percent((predictions == targets)[kept]),
        "accuracy": torch.nan if NO_LABEL in labels else percent(is_right[kept]),
    }
