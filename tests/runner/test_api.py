from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from toys import LAYERED, SHARPER, TINTED, sharper, tinted

from baselines.iterative.mi_fgsm import MIFGSM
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


@pytest.mark.parametrize("attack", ["dim@steps=4", "cfm@steps=4", "lfaa-plus@tile=8,budget=8"])
def test_craft_gives_the_bytes_of_a_run(toy, photos, attack):
    Path("seeded.toml").write_text(f"""
        attacks = ["{attack}"]
        surrogates = ['{LAYERED}']
        victims = ['{TINTED}']
        targets = [0]
        data = "photos"
        train_data = "training"
        size = 80
        seed = 7
    """)
    run("seeded.toml", "standard", out="out")
    (stored,) = (load_file(file)["pixels"] for file in Path("cache").glob("images-*"))
    images, labels = (values[photos[1] != 0] for values in photos)
    crafted = craft(images, 0, attack, LAYERED, labels=labels, train_data="training", seed=7)
    assert (255 * crafted).round().byte().equal(stored)
    assert not stored.equal((255 * images).round().byte())


def test_craft_returns_every_image_and_caches_none(photos):
    images, labels = photos
    crafted = craft(images[..., :16, :20], 0, nudge, tinted(), labels=labels)
    assert (crafted[:, 0] - images[:, 0, :16, :20]).min() > 15 / 255
    assert not list(Path("cache").glob("images-*"))


def test_run_takes_functions_attacks_and_modules(toy):
    surrogate, attacks = tinted(), [nudge, MIFGSM(steps=1, step=0.01), MIFGSM(steps=10), "tim"]
    models = {"surrogates": [surrogate], "victims": [surrogate, sharper()]}
    summary = run("toy.toml", out="out", attacks=attacks, targets=[0], **models)
    cells = summary.query("victim == 'python:Tint-2'").set_index("attack")
    assert list(cells.index) == ["python:nudge", "python:MIFGSM", "python:MIFGSM-2", "tim"]
    assert cells.tasr.tolist() == [100, 0, 100, 100]
    assert not cells.white_box.any()
    assert summary.query("victim == 'python:Tint'").white_box.all()


def test_a_function_is_run_again_since_it_may_have_changed(toy):
    sign = [1]

    def shift(model, images, targets, eps):
        return project(images + sign[0] * torch.eye(3)[0, :, None, None], images, eps)

    assert run("toy.toml", out="out", attacks=[shift], targets=[0]).tasr.min() == 100
    sign[0] = -1
    assert run("toy.toml", out="out", attacks=[shift], targets=[0]).tasr.max() == 0


def test_the_usual_python_values_are_taken(photos):
    images, options = photos[0], {"labels": None, "device": torch.device("cpu")}
    crafted = craft(images, 0, "mi-fgsm", TINTED, **options)
    assert score(crafted, 0, SHARPER, **options).tasr.item() == 100
    assert set(run(Path("toy.toml"), victims=[SHARPER]).tasr) == {100}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda images: craft(images, 1.0, "dim", TINTED), "Unknown class '1.0'"),
        (lambda images: craft(images, 1, "dim", tinted), "not a function"),
        (lambda images: score(images, 1, tinted), "not a function"),
        (lambda images: score(images, 1, []), "no victims"),
        (lambda _: load("photos", count=-1), "1 or more"),
        (lambda _: load("photos", size=0), "1 or more"),
        (lambda _: run("toy.toml", victims=[SHARPER, "none"]), "Unknown model 'none'"),
    ],
)
def test_a_wrong_argument_is_named(photos, call, message):
    with pytest.raises(BenchmarkError, match=message):
        call(photos[0])
