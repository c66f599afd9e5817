from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmark.api.images import ClassOrClasses, as_classes, as_pixels
from benchmark.api.models import as_model
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.interface import Attack
from benchmark.attack.lookup import AttackFunction, wrap
from benchmark.cli.progress import Meter
from benchmark.errors import BenchmarkError
from benchmark.experiments.files import Experiment
from benchmark.experiments.protocol import grey_levels
from benchmark.experiments.resolve import resolve
from benchmark.files import seed_of
from benchmark.models.examination.accuracy import check_accuracy
from benchmark.models.examination.gradients import failed_checks
from benchmark.models.hardware import Hardware
from benchmark.models.process import default_torch_state
from benchmark.runner.crafter import Crafter
from benchmark.runner.generators import GeneratorSupply
from benchmark.runner.method import Method
from benchmark.runner.pairs import NO_LABEL, SHARD_SIZE
from benchmark.runner.store import Store
from benchmark.runner.subject import Subject
from benchmark.runner.units.scoring import classify
from benchmark.runner.workshop import Workshop


@default_torch_state()
def craft(
    images: Tensor,
    targets: ClassOrClasses,
    attack: str | Attack | AttackFunction = "lfaa-plus",
    surrogate: str | nn.Module = "resnet50",
    *,
    eps: int = 16,
    labels: ClassOrClasses = NO_LABEL,
    train_data: str | Path | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> Tensor:
    """Adversarial images in [0, 1], on 8-bit levels, at most `eps` grey levels from `images`.

    `attack` is a name such as "logits@steps=50", an `Attack`, or a function of (model, images,
    targets, eps). A generator that isn't shipped is trained on `train_data`, and cached.
    """
    pixels, eps = as_pixels(images), grey_levels(eps)
    count, side = len(pixels), min(pixels.shape[2:])
    model = as_model(surrogate, side)
    if not model.has_gradients:
        raise BenchmarkError(f"{model.name} can only be a victim. Choose another surrogate.")
    aims, truths = as_classes(targets, count, model), as_classes(labels, count, model, NO_LABEL)
    workshop = Workshop(Hardware.choose(device, precision), Store.at(None))
    subject = Subject(model, model.sha256, side, resize=True, seed=seed)
    subject.failed_checks = failed_checks(model, pixels, workshop.hardware)
    if model.examination:
        _check_labels(subject, pixels[truths != NO_LABEL], truths[truths != NO_LABEL], workshop)
    if isinstance(attack, str):
        asked = {"attacks": [attack], "targets": aims.unique().tolist(), "eps": eps, "seed": seed}
        asked |= {"size": side, "train_data": train_data and str(train_data)}
        crafter = _named(asked, subject, workshop)
    elif isinstance(attack, GenerativeAttack):
        raise BenchmarkError(
            'Give a generative attack by name, such as "lfaa@k=3" or "my.py:Mine".'
        )
    else:
        own = attack if isinstance(attack, Attack) else wrap(attack, repr(attack))()
        crafter = Crafter(own, subject.surrogate(workshop.hardware, own), workshop.hardware)

    def work(shard: Tensor, rows: slice) -> Tensor:
        chosen, draws = shard[rows], seed_of(seed, int(shard[0]))
        (crafted,) = crafter.craft(pixels[chosen], truths[chosen], aims[chosen], eps, draws)
        return crafted.cpu()

    shards, group = torch.arange(count).split(SHARD_SIZE), crafter.attack.group_size()
    batches = (workshop.batcher.map(partial(work, shard), len(shard), group) for shard in shards)
    return torch.cat([batch for shard in batches for batch in shard]).to(images.device) / 255


def _check_labels(subject: Subject, pixels: Tensor, labels: Tensor, workshop: Workshop) -> None:
    if len(labels):
        model, hardware = subject.model, workshop.hardware
        with hardware.seeded(subject.seed):
            victim = subject.victim(hardware)
            logits = classify(victim, hardware.send(pixels), workshop.batcher, model.name)
        check_accuracy(model, logits.argmax(1), labels, pixels.__getitem__, hardware.device)


def _named(asked: dict[str, object], subject: Subject, workshop: Workshop) -> Crafter:
    blank = Experiment(
        title="", layer={"surrogates": ["own"], "victims": ["own"], "data": "sample"}
    )
    protocol = resolve(blank, "standard", asked, count_classes=lambda _: subject.model.classes)
    method, generators = Method.of(protocol.attacks[0], protocol.targets), []
    if isinstance(method.attack, GenerativeAttack):
        supply = GeneratorSupply(protocol, workshop, protocol.targets, scored=None)
        generators = supply.provide(method, method.attack, subject)
        Meter(supply.training).work(supply.training)
    return Crafter.load(method, subject, generators, workshop.hardware)
