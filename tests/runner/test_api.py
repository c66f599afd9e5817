from pathlib import Path

import pytest
import torch
from toys import SHARPER, sharper, tinted

from benchmark.api import BenchmarkError, craft, load, run, score
from benchmark.attack.budget import project


@pytest.fixture
def photos(toy):
    return load("photos", size=80)


def nudge(model, images, targets, eps):
    return project(images + torch.eye(3)[0, :, None, None], images, eps)


@pytest.mark.parametrize("attack", ["dim@steps=18", "torchattacks:BIM", nudge])
def test_craft_and_score_with_the_callers_modules(photos, attack):
    images, labels = photos
    surrogate, victim = tinted().train(), sharper().train()
    crafted = craft(images, 0, attack, surrogate, labels=labels)
    assert ((crafted - images) * 255).abs().max().round() == 16
    assert score(crafted, 0, [victim], labels=labels).iloc[0].tolist() == [10, 100, 0]
    assert score(images, [0] * 12, SHARPER, labels=labels).iloc[0].tolist() == [10, 0, 100]
    assert surrogate.training
    assert victim.training
    assert surrogate.weights.requires_grad


def test_a_generator_trains_only_on_photos_that_are_named(photos):
    attack = "lfaa-plus@tile=8,high_pass=false,reach=1,loss=margin,budget=120"
    with pytest.raises(BenchmarkError, match="train"):
        craft(photos[0], 0, attack, tinted())
    crafted = craft(photos[0], 0, attack, tinted(), train_data="training")
    before, after = (score(images, 0, [sharper()]).tasr.item() for images in (photos[0], crafted))
    assert after > before


def test_modules_with_the_same_weights_and_other_code_share_no_generator(photos):
    for surrogate in tinted(), tinted(), torch.nn.Sequential(tinted(), torch.nn.Softsign()):
        craft(photos[0], 0, "lfaa-plus@tile=8,budget=8", surrogate, train_data="training")
    assert len([*Path("cache").glob("generator-*.safetensors")]) == 2


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda images: 4.7 * images.round() - 2.1, "normalisation"),
        (lambda images: 255 * images, "Divide by 255"),
        (lambda images: images * torch.nan, r"\[0, 1\]"),
        (lambda images: images.permute(0, 2, 3, 1), "N×3×H×W"),
    ],
)
def test_images_in_another_form_get_advice(photos, change, advice):
    with pytest.raises(BenchmarkError, match=advice):
        craft(change(photos[0]), 0, "mi-fgsm", tinted())


def test_the_callers_flags_are_left_as_they_were(photos, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    score(photos[0], 0, [sharper()])
    assert torch.backends.cudnn.allow_tf32


def test_rounding_error_is_no_fault():
    assert craft(torch.full((1, 3, 32, 32), -3e-8), 0, "mi-fgsm", tinted(), eps=0).eq(0).all()


@pytest.mark.parametrize(
    ("targets", "options", "advice"),
    [(0, {"eps": 16 / 255}, "grey levels"), ([0, 1], {}, "12 images"), (6, {}, "0 to 5")],
)
def test_other_mistakes(photos, targets, options, advice):
    with pytest.raises(BenchmarkError, match=advice):
        craft(photos[0], targets, "mi-fgsm", tinted(), **options)


def test_run_gives_the_commands_summary(toy):
    expected = toy("--attack", "tim", "--set", "tim.steps=3").summary
    assert run("toy.toml", out="again", attacks=["tim"], tim={"steps": 3}).equals(expected)
