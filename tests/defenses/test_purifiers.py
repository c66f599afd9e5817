"""Training `nrp-lite` and `hgd-lite`, their files, and the two that ship."""

import json
from pathlib import Path

import pytest
import timm
import torch
from networks import made_up
from safetensors.torch import load_file, save_file
from torch import nn
from toys import TINTED, TINTS, tinted

from benchmark.defenses.lite.defense import SHIPPED, TRAINABLE
from benchmark.defenses.lite.features import early_features
from benchmark.defenses.lite.file import load_purifier, read_purifier_card
from benchmark.defenses.lite.network import Purifier
from benchmark.defenses.lite.recipes import HGDRecipe, NRPRecipe
from benchmark.defenses.lite.task import Pairs, PurifierTask
from benchmark.errors import BenchmarkError
from benchmark.models.hardware import CPU
from benchmark.training.trainer import Trainer

GUIDE = TINTED.replace(":tinted", ":convolutional")
EPS = 16 / 255


@pytest.fixture
def train(cli, toy):
    def run(defense, *options, status=0):
        settings = ["pairs=24", "budget=32", "batch=4", "steps=2", "checks=2"]
        settings += ["warmup=0.5"] if defense == "hgd-lite" else []
        return cli(
            *("train", "--defense", defense, "--train-data", "training", "--size", 32),
            *("--surrogate", GUIDE, *options),
            *(part for setting in settings for part in ("--set", f"{defense}.{setting}")),
            status=status,
        )

    return run


def test_the_features_of_vgg16_are_those_that_nrp_uses():
    vgg, images = timm.create_model("vgg16").eval(), torch.rand(1, 3, 64, 64)
    assert torch.equal(early_features(vgg, images), vgg.features[:16](images))
    assert not any(layer._forward_hooks for layer in vgg.modules())


def test_a_resnet_gives_its_first_stage_and_a_transformer_an_error():
    images = torch.rand(1, 3, 224, 224)
    assert early_features(made_up("resnet18"), images).shape == (1, 64, 56, 56)
    with pytest.raises(BenchmarkError, match="no early feature map"):
        early_features(timm.create_model("vit_tiny_patch16_224"), images)


def test_nrps_attack_distorts_features_more_than_its_random_start():
    guide, clean = made_up("resnet18"), torch.rand(2, 3, 48, 48)
    attacked = NRPRecipe().attack(guide, clean, EPS)
    noisy = (clean + EPS * torch.randn_like(clean).sign()).clamp(0, 1)
    moved, by_noise = (
        (early_features(guide, images) - early_features(guide, clean)).norm()
        for images in (attacked, noisy)
    )
    assert (attacked - clean).abs().max() == pytest.approx(EPS, abs=1e-6)
    assert moved > 1.5 * by_noise


def test_hgds_attack_moves_away_from_the_predicted_class():
    clean = (0.5 + TINTS * 3 / 255)[:, :, None, None].expand(-1, -1, 16, 16)
    guide = tinted().eval()
    attacked = HGDRecipe().attack(guide, clean, EPS)
    assert (attacked - clean).abs().max() == pytest.approx(EPS, abs=1e-6)
    assert (guide(attacked).argmax(1) != torch.arange(6)).all()


@pytest.mark.parametrize("recipe", [NRPRecipe, HGDRecipe])
def test_training_removes_a_perturbation_and_keeps_clean_images(recipe, tmp_path):
    torch.manual_seed(0)
    clean = torch.randint(60, 200, (40, 3, 1, 1), dtype=torch.uint8).repeat(1, 1, 32, 32)
    noise = 16 * torch.randn(40, 3, 32, 32).sign()
    attacked = (clean + noise).to(torch.uint8)
    guide = nn.Sequential(nn.Conv2d(3, 6, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    recipe = recipe(budget=960, batch=4, crop=1, checks=1)
    pairs, held_out = Pairs(clean[8:], attacked[8:]), Pairs(clean[:8], attacked[:8])
    task = PurifierTask(recipe, guide.requires_grad_(False), pairs, held_out, 16, CPU)
    list(Trainer(task, recipe, 0, CPU).run(tmp_path / "checkpoint"))
    for images in (attacked[:8], clean[:8]):
        assert (255 * task.network.eval()(images / 255) - clean[:8]).abs().mean() < 8


@pytest.mark.parametrize("side", [24, 37, 224])
def test_a_new_purifier_is_the_identity_at_any_size(side):
    images = torch.rand(1, 3, side, side + 3)
    torch.testing.assert_close(Purifier().eval()(images), images)


@pytest.mark.parametrize("defense", TRAINABLE)
def test_a_user_trains_one_puts_it_before_a_model_and_attacks_it(defense, train, toy):
    assert "held-out images keep their class" in train(defense, "--out", "mine.safetensors").err
    card = read_purifier_card(Path("mine.safetensors"))
    assert (card.defense, card.size, card.eps, len(card.photos)) == (defense, 32, 16, 20)
    assert [point.seen for point in card.curve] == [16, 32]

    defended, options = f"{defense}+{TINTED}", ("--set", f"{defense}.file=mine.safetensors")
    options += ("--size", 32, "--victim", defended, "--surrogate", TINTED)
    run = toy(*options, "--surrogate", defended)
    cells = run.summary[run.summary.victim == defended].set_index("surrogate")
    assert cells.white_box.to_dict() == {TINTED: False, defended: True}
    assert cells.tasr[defended] == 100
    assert run.manifest["models"][defended]["failed_checks"] == []
    assert "also in the training photos" in toy(*options, "--data", "training", status=2).err


def test_pairs_are_made_once_and_an_interrupted_training_resumes(train, monkeypatch):
    assert "Attack the training photos" in train("hgd-lite", "--out", "a/").err
    again = ("--set", "hgd-lite.lr=0.01", "--out")
    assert "Attack the training photos" not in train("hgd-lite", *again, "whole/").err

    def interrupt(trainer, step=Trainer.step):
        if trainer.seen == 20:
            raise KeyboardInterrupt
        step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupt)
        train("hgd-lite", *again, "resumed/", "--cache", "other", status=130)
    assert "resumed at 16 images" in train("hgd-lite", *again, "resumed/", "--cache", "other").err
    whole, resumed = (load_file(f"{name}/hgd-lite.safetensors") for name in ("whole", "resumed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "1"], "--target is for generators"),
        (["--set", "hgd-lite.smothing=1"], "Did you mean 'hgd-lite.smoothing'"),
        (["--set", "nrp-lite.lr=1"], "has no bearing on hgd-lite"),
        (["--set", "recipe=wide"], "has no bearing on hgd-lite"),
        (["--set", "hgd-lite.steps=3"], "given as both"),
        (["--eps", "0"], "nothing to learn"),
    ],
)
def test_slips_in_training_are_named(train, options, message):
    assert message in train("hgd-lite", *options, "--out", "a/", status=2).err
    assert not Path("a").exists()


def test_only_the_two_can_be_trained_and_no_file_is_overwritten(train, cli):
    assert "Choose from nrp-lite, hgd-lite" in train("jpeg", "--out", "a", status=2).err
    assert "--target" in cli("train", "--train-data", "training", "--out", "a", status=2).err
    Path("mine").write_text("precious")
    assert "exists" in train("hgd-lite", "--out", "mine", status=2).err
    assert Path("mine").read_text() == "precious"


def with_card(path, tensors=None, **changes):
    source = SHIPPED / "nrp-lite.safetensors"
    card = read_purifier_card(source).model_dump(mode="json") | {"size": 80} | changes
    save_file(tensors or load_file(source), path, {"purifier": json.dumps(card)})


def flip_a_bit(path):
    content = bytearray((SHIPPED / "nrp-lite.safetensors").read_bytes())
    content[-1000] ^= 1
    path.write_bytes(content.replace(b'\\"size\\":224', b'\\"size\\": 80'))


GENERATOR = Path(__file__).parents[1] / "formats" / "generator-2.safetensors"


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "There is no file"),
        (lambda path: path.write_text("<html>"), "isn't a purifier"),
        (lambda path: path.write_bytes(GENERATOR.read_bytes()), "isn't a purifier"),
        (lambda path: [with_card(path), path.write_bytes(path.read_bytes()[:-9])], "is damaged"),
        (flip_a_bit, "is damaged"),
        (lambda path: with_card(path, {"other": torch.ones(1)}), "is damaged"),
        (lambda path: with_card(path, format=2), "newer release"),
        (lambda path: with_card(path, defense="hgd-lite"), "was trained as hgd-lite"),
        (lambda path: with_card(path, size=96), "trained for 96 px, and not 80"),
    ],
)
def test_a_bad_file_gets_one_line_and_is_left_alone(toy, write, message):
    write(path := Path("mine.safetensors"))
    before = path.exists() and path.read_bytes()
    [line] = toy("--victim", f"nrp-lite@file={path}+{TINTED}", status=2).err.splitlines()
    assert message in line
    assert before == (path.exists() and path.read_bytes())


def test_at_another_size_a_shipped_purifier_is_unavailable_and_the_rest_is_scored(toy):
    run = toy("--victim", TINTED, "--victim", f"hgd-lite+{TINTED}")
    assert "benchmark train --defense hgd-lite --size 80" in " ".join(run.err.split())
    assert set(run.records.victim) == {TINTED}


def test_a_purifier_is_no_generator(toy):
    assert "isn't a generator" in toy("--generator", SHIPPED / "nrp-lite.safetensors", status=2).err


def test_the_shipped_files_are_small_and_never_saw_the_surrogates_that_are_scored():
    files = [SHIPPED / f"{defense}.safetensors" for defense in TRAINABLE]
    assert sum(file.stat().st_size for file in files) < 5e6
    guides = [read_purifier_card(file).guide for file in files]
    assert guides == ["vgg16.tv_in1k", "inception_v3.tv_in1k"]


@pytest.mark.parametrize("defense", TRAINABLE)
def test_the_default_recipe_is_the_shipped_one(defense):
    card = read_purifier_card(SHIPPED / f"{defense}.safetensors")
    assert card.settings == TRAINABLE[defense].recipe().model_dump()


@pytest.mark.parametrize("defense", TRAINABLE)
def test_a_shipped_purifier_changes_noisy_photos_more_than_clean_ones(defense, sample):
    purifier, clean = load_purifier(SHIPPED / f"{defense}.safetensors"), sample[0][:4] / 255
    noisy = (clean + EPS * torch.randn_like(clean).sign()).clamp(0, 1)
    assert (purifier(clean) - clean).abs().mean() < EPS / 4
    assert (purifier(noisy) - clean).abs().mean() < 0.7 * (noisy - clean).abs().mean()


def test_a_setting_reaches_a_defense_that_is_only_a_surrogate(toy):
    run = toy("--surrogate", f"jpeg+{TINTED}", "--set", "jpeg.quality=99")
    assert run.manifest["models"][f"jpeg+{TINTED}"]["notes"] == ["quality=99"]
