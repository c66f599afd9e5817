"""What the runner assumes of every iterative attack, and the authors' settings."""

from dataclasses import replace

import pytest
import torch
from toys import layered

from baselines.iterative import IterativeAttack
from benchmark.attack.interface import Batch
from benchmark.experiments.attack_lookup import attack_class
from benchmark.experiments.files import attack_references
from benchmark.models.classifier import Classifier

CLASSES = {name: attack_class(reference) for name, reference in attack_references().items()}
ITERATIVE = [name for name, attack in CLASSES.items() if issubclass(attack, IterativeAttack)]
IMAGES = 0.45 + torch.rand(2, 3, 24, 30, generator=torch.Generator().manual_seed(0)) / 10
BATCH = Batch(IMAGES, torch.tensor([1, 2]), torch.tensor([0, 4]), 16 / 255)


def make(name, **settings):
    torch.manual_seed(0)
    return CLASSES[name](**settings, **({"layer": "dropout"} if name == "su" else {}))


@pytest.mark.parametrize(
    ("name", "steps", "alpha", "diversity", "kernel", "passes"),
    [
        ("rdi", 300, 2, 1, 5, 1),
        ("si-rdi", 300, 2, 1, 5, 5),
        ("admix-rdi", 300, 2, 1, 5, 3),
        ("vt-rdi", 300, 2, 1, 5, 6),
        ("logit-margin", 300, 2, 0.7, 5, 1),
        ("su", 300, 2, 0.7, 5, 2),
        ("cfm", 300, 2, 1, 5, 1),
        ("ftm", 300, 2, 1, 5, 1),
        ("everywhere", 200, 2, 0.7, 5, 10),
        ("everywhere-cfm", 200, 2, 0.7, 5, 5),
        ("rapa", 1000, 2, 1, 5, 5),
        ("ni-fgsm", 10, 1.6, 0, 1, 1),
        ("vmi-fgsm", 10, 1.6, 0, 1, 21),
        ("sim", 10, 1.6, 0, 1, 5),
        ("admix", 10, 1.6, 0, 1, 15),
        ("sia", 10, 1.6, 0, 1, 20),
        ("bsr", 10, 1.6, 0, 1, 20),
        ("decowa", 10, 1.6, 0, 1, 40),
    ],
)
def test_defaults_are_the_authors(name, steps, alpha, diversity, kernel, passes):
    attack = make(name)
    assert (attack.steps, attack.step * 16, attack.momentum) == (steps, alpha, 1)
    assert (attack.diversity, attack.kernel, attack.normalise) == (diversity, kernel, True)
    assert attack.passes_per_step() == passes
    # The targeted attacks, except Logit-Margin, take the target's logit.
    loss = attack.loss(torch.full((2, 6), 3.0), BATCH)[0]
    assert (loss == -3) == (alpha == 2 and name != "logit-margin")


@pytest.mark.parametrize("name", ITERATIVE)
def test_a_step_takes_the_stated_passes_and_each_ends_before_the_next_begins(name):
    model, events, attack = Classifier(layered()), [], make(name)

    def log(_, inputs, logits):
        if inputs[0].requires_grad:
            events.append("forward")
            logits.register_hook(lambda _: events.append("backward"))

    model.register_forward_hook(log)
    second, third = (model.passes for _ in attack.snapshots(model, BATCH, [2, 3]))
    assert third - second == len(IMAGES) * attack.passes_per_step()
    assert events == ["forward", "backward"] * (len(events) // 2)


@pytest.mark.parametrize("name", ITERATIVE)
def test_a_snapshot_equals_a_shorter_run(name):
    model = layered().eval()
    early, late = make(name, steps=3).snapshots(model, BATCH, [2, 3])
    assert make(name, steps=2).craft(model, BATCH).equal(early)
    assert not late.equal(early)


@pytest.mark.parametrize("name", [name for name in ITERATIVE if not CLASSES[name]().group_size()])
def test_without_a_group_an_image_does_not_depend_on_its_batch(name):
    model = layered().eval()
    last = Batch(IMAGES[1:], BATCH.labels[1:], BATCH.targets[1:], BATCH.eps)
    together, alone = (make(name, steps=3).craft(model, batch)[-1] for batch in (BATCH, last))
    assert alone.equal(together)


@pytest.mark.parametrize("name", [name for name in ITERATIVE if name != "po-trip"])
def test_it_raises_the_targets_logit_or_lowers_the_labels(name):
    model = layered().eval()
    for goal, classes, sign in ("targeted", BATCH.targets, 1), ("untargeted", BATCH.labels, -1):
        crafted = make(name, steps=3).craft(model, replace(BATCH, goal=goal))
        change = (model(crafted) - model(IMAGES))[[0, 1], classes]
        assert (sign * change).min() > 0.1
