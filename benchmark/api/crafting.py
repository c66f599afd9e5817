from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from benchmark.api.images import ClassOrClasses, as_classes, as_labels, as_photos, as_pixels
from benchmark.api.objects import AttackLike, ModelLike, attack_name, model_name
from benchmark.api.progress import ProgressBar
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import read_command
from benchmark.experiments.loading import load_protocol
from benchmark.experiments.protocol import NO_SURROGATE
from benchmark.models.torch_state import default_torch_state
from benchmark.runner.context import RunContext
from benchmark.runner.execute import check_clean_images
from benchmark.runner.plan import make_plan
from benchmark.runner.resolved_attack import ResolvedAttack
from benchmark.runner.units.crafting import CraftingUnit


@default_torch_state()
def craft(
    images: Tensor,
    targets: ClassOrClasses | None,
    attack: AttackLike = "lfaa-plus",
    surrogate: ModelLike = "resnet50",
    *,
    eps: int = 16,
    labels: ClassOrClasses | None = None,
    train_data: str | Path | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    precision: str = "auto",
) -> Tensor:
    """Return adversarial images in [0, 1], on 8-bit levels, within `eps` grey levels of `images`.

    `attack` is a name such as "logits@steps=50", an `Attack`, or a function of (model, images,
    targets, eps). With None for `targets`, it is untargeted: it moves away from `labels`, or from
    the surrogate's predictions.

    A generator that isn't shipped is trained on `train_data`, and cached.
    """
    pixels, context = as_pixels(images), RunContext.create(device, precision)
    size, surrogate = min(pixels.shape[2:]), model_name(surrogate, context)
    model = context.model(surrogate, size, seed, defenses={})
    targets = None if targets is None else as_classes(targets, len(pixels), model)
    labels = as_labels(labels, len(pixels), model)
    options = {
        "goal": "untargeted" if targets is None else "targeted",
        "attacks": [attack_name(attack, context)],
        "surrogates": [surrogate],
        "victims": [surrogate],
        "eps": eps,
        "seed": seed,
        "train_data": train_data and str(train_data),
    }
    protocol = load_protocol(
        read_command("craft"), "standard", options, (), lambda _: model.classes, context.attacks
    )
    # The caller's images aren't resized, so the limits of --size don't apply.
    protocol = protocol.model_copy(update={"size": size})
    classes = [] if targets is None else targets.unique().tolist()
    resolved = ResolvedAttack.of(protocol.attacks[0], classes, context.attacks)
    if not resolved.instance.needs_surrogate:
        protocol = protocol.model_copy(update={"surrogates": (NO_SURROGATE,)})
    plan = make_plan(protocol, context, photos=as_photos(pixels, labels, targets))
    if plan.reasons:
        raise BenchmarkError(plan.reasons[0])
    for name in plan.clean:
        if plan.models[name].examination and plan.selection.labelled:
            ProgressBar(plan.clean[name]).work(plan.clean[name])
            check_clean_images(plan, name)
    ProgressBar(plan.training).work(plan.training)
    # The images go to the caller and not to the cache, which repeated calls would fill.
    units = cast(list[CraftingUnit], plan.rows[0].images)
    events = (event for unit in units for event in unit.craft(unit.pixels()))
    crafted = [event.results[0]["pixels"].cpu() for event in events if event.results]
    return torch.cat(crafted).to(images.device) / 255
