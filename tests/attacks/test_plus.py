from pathlib import Path

import pytest
import torch
from networks import made_up
from toys import TINTED

from benchmark.models.classifier import Classifier
from benchmark.training.generator_file import read_card
from lfaa.frequency import low_pass
from lfaa.plus.attack import LFAAPlus

IMAGES = torch.rand(4, 3, 40, 48, generator=torch.Generator().manual_seed(0))
EPS = 16 / 255
# The toy problem's classes are flat tints, which the high-pass would remove.
TOY = "lfaa-plus@tile=8,high_pass=false,reach=1,loss=margin,budget=120"


def test_it_starts_as_equation_4():
    attack, targets = LFAAPlus(high_pass=False), torch.tensor([7] * 4)
    generator = attack.network(10, [7]).eval()
    pattern = attack.generator.reach * EPS * generator.texture(IMAGES, targets)
    expected = (pattern + low_pass(IMAGES, attack.k)).clamp(IMAGES - EPS, IMAGES + EPS)
    torch.testing.assert_close(attack.generate(generator, IMAGES, targets, EPS), expected)


@pytest.mark.parametrize("training", [False, True])
def test_an_image_gets_its_own_classs_network_whatever_its_batch(training):
    attack, targets = LFAAPlus(), torch.tensor([3, 7, 3, 7] if training else [7, 7, 3, 7])
    generator = attack.network(10, [3, 7]).train(training)
    generator.texture.eval()
    torch.nn.init.normal_(generator.refiner[-1].weight, std=0.1)
    together = attack.generate(generator, IMAGES, targets, EPS)
    alone = [attack.generate(generator, IMAGES[[i]], targets[[i]], EPS) for i in range(4)]
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("budget", "mixup", "mixes"), [(6000, 1, False), (12_000, 1, True), (12_000, 0, False)]
)
def test_it_hooks_the_surrogate_only_if_its_training_reaches_mixing_of_features(
    budget, mixup, mixes
):
    attack = LFAAPlus(budget=budget, mixup=mixup, affine=False)
    surrogate = Classifier(made_up("resnet18"))
    curriculum = attack.training.curriculum(
        surrogate, lambda count: torch.rand(count, *IMAGES.shape[1:])
    )
    last_logits = curriculum.logits(IMAGES.clone().requires_grad_(), budget - 1)
    assert attack.uses_hooks() == mixes
    assert torch.allclose(last_logits, surrogate(IMAGES), atol=1e-5) != mixes


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_class_that_is_not_shipped_trains_unasked_and_then_needs_no_gradient(toy, device):
    run = toy("--attack", TOY, "--device", device)
    (row,) = run.manifest["rows"]
    assert "Train LFAA+" in run.err
    assert [card["photos"] for card in row["generators"]] == [20, 20]
    assert row["passes"] == 0
    assert run.summary.tasr.min() > 0
    assert (run.records.margin - run.records.clean_margin).mean() > 0.3


def test_it_never_trains_on_samples_that_are_scored(toy):
    Path("wide.py").write_text("from toys import *\ndef model(): return Tint(torch.randn(1000, 3))")
    models = "--surrogate", "wide.py:model", "--victim", "wide.py:model", "--data", "sample"
    run = toy("--attack", TOY, *models, "--images", 9, "--target", 1)
    assert run.manifest["rows"][0]["generators"][0]["photos"] == 11
    assert "--train-data" in toy("--attack", TOY, *models, "--strict", status=2).err


def test_a_shipped_generator_is_skipped_if_the_user_sets_a_training_option():
    trained = LFAAPlus(budget=50_000, affine=True, conditional=True)
    assert LFAAPlus().mismatches(trained, shipped=True) == {}
    assert LFAAPlus(budget=LFAAPlus().training.budget).mismatches(trained, shipped=True)
    assert LFAAPlus(budget=500, pretrained=True).mismatches(trained, shipped=True) == {
        "budget": 500
    }
    assert LFAAPlus(conditional=False).mismatches(trained, shipped=True) == {"pretrained": False}
    assert LFAAPlus(k=4).mismatches(trained, shipped=True) == {"k": 4}
    assert LFAAPlus(pretrained=False).mismatches(trained, shipped=True) == {"pretrained": False}


@pytest.mark.parametrize(
    ("setting", "default"),
    [("k=4", "k=8"), ("high_pass=false", "high_pass=True"), ("lr=0.5", "lr=0.08")],
)
def test_a_generator_is_never_used_with_other_settings_than_it_was_trained_for(
    toy, cli, setting, default
):
    attack = f"lfaa-plus@budget=4,{setting}"
    data = "--surrogate", TINTED, "--size", 80, "--train-data", "training", "--target", 0
    cli("train", "--attack", attack, *data, "--out", "g.safetensors")
    given = "--generator", "g.safetensors", "--target", 0
    refused = toy("--attack", f"lfaa-plus@{default}", *given, "--eps", 8, "--eps", 16, status=2)
    assert f"wasn't trained for {default}" in refused.err
    assert "Train" not in toy("--attack", "lfaa-plus", *given).err


def test_each_image_has_an_equally_long_gradient_if_they_are_normalised():
    weights = torch.tensor([1e-3, 1, 5, 1e3]).view(4, 1, 1, 1)
    curriculum = LFAAPlus(normalise=True).training.curriculum(lambda x: weights * x, None)
    images = IMAGES.clone().requires_grad_()
    curriculum.logits(images, 0).sum().backward()
    torch.testing.assert_close(images.grad, torch.full_like(IMAGES, (3 * 40 * 48) ** -0.5))


def test_a_late_decay_starts_halfway():
    recipe = LFAAPlus(decay="late").training
    assert [recipe.lr_scale(progress) for progress in (0, 0.5, 0.75, 1)] == [1, 1, 0.5, 0]


def test_the_shipped_generators_keep_within_50_000_images_a_target():
    cards = [read_card(file) for file in LFAAPlus().shipped()]
    assert {card.surrogate for card in cards} == {"resnet50.tv_in1k", "densenet121.tv_in1k"}
    for card in cards:
        assert card.targets == (62, 150, 426, 843)
        assert card.curve[-1].seen <= 50_000
