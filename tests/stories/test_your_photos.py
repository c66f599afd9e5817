"""`benchmark attack`, and `benchmark score` on what it or anything else crafted."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from toys import SHARPER, TINTED

from benchmark.api.progress import ProgressBar
from benchmark.data.png_names import png_names
from benchmark.data.sample import sample_photos

MODELS = "--attack", "dim", "--surrogate", TINTED, "--victim", SHARPER, "--size", 80


def pixels(path):
    return np.asarray(Image.open(path)).astype(int)


@pytest.fixture
def crafted(toy, cli):
    """The toy photos, attacked towards class 4."""
    cli("attack", "photos", "--target", 4, "--out", "made", *MODELS)
    return lambda *options, **how: cli(
        "score", *options, "--victim", SHARPER, "--out", "out", **how
    )


def test_exported_pngs_score_as_they_did_in_the_run(crafted, toy):
    expected = toy("--attack", "dim", "--victim", SHARPER, "--target", 4).records
    crafted("made")
    columns = ["image", "label", "target", "prediction", "margin", "clean_margin", "linf", "ssim"]
    pd.testing.assert_frame_equal(pd.read_csv("out/predictions.csv")[columns], expected[columns])


@pytest.mark.parametrize(
    ("eps", "options", "stated"), [(4, (), 4), (32, (), 32), (4, ("--eps", 8), 8)]
)
def test_score_states_the_eps_that_an_export_was_crafted_with(toy, cli, eps, options, stated):
    cli("attack", "photos", "--target", 4, "--out", "made", "--eps", eps, *MODELS)
    cli("score", "made", "--victim", SHARPER, "--out", "out", *options)
    assert json.loads(Path("out/manifest.json").read_text())["protocol"]["eps"] == stated


def test_photos_keep_their_shapes_and_never_share_a_name(cli):
    Path("in").mkdir()
    ramp = Image.fromarray(np.arange(256, dtype=np.uint8)[None].repeat(80, 0))
    for name, image in {
        "a.JPEG": ramp,
        "a.png": ramp.rotate(90, expand=True),
        "=é b.webp": ramp,
    }.items():
        image.save(Path("in", name))
    printed = cli("attack", "in", "--target", 2, "--out", "made", *MODELS).out
    shapes = {file.name: pixels(file).shape[:2] for file in Path("made/adversarial").glob("*.png")}
    assert shapes == {"a.JPEG.png": (80, 256), "a.png.png": (256, 80), "=é b.png": (80, 256)}
    for name in shapes:
        assert abs(pixels(f"made/adversarial/{name}") - pixels(f"made/clean/{name}")).max() == 16
        assert Path("made/before-and-after", name).is_file()
    assert "=é b.webp" in printed
    cli("score", "made", "--victim", SHARPER, "--out", "out")
    assert pd.read_csv("out/summary.csv").n[0] == 3
    assert "exists" in cli("attack", "in", "--target", 1, "--out", "made", *MODELS, status=2).err


@pytest.mark.parametrize(
    ("options", "max_photos", "chosen", "why"),
    [
        ((), 30, "Craft S4ST", "no generator ships"),
        ((), 1, "Train LFAA+", "quicker for over 1 photos"),
        (("--set", "lfaa-plus.tile=8"), 30, "Train LFAA+", "options for a generator"),
    ],
)
def test_the_default_attack_is_named_with_its_reason(
    toy, cli, monkeypatch, options, max_photos, chosen, why
):
    labels = []

    def stop(plan, work):
        labels.extend(unit.label for unit in plan.units)
        raise KeyboardInterrupt

    monkeypatch.setattr("benchmark.runner.execute.execute", stop)
    monkeypatch.setattr("benchmark.api.photo_attack.MAX_PHOTOS", max_photos)
    command = "attack", "photos", "--target", 4, "--out", "made", *MODELS[2:], *options
    assert why in cli(*command, status=130).err
    assert any(label.startswith(chosen) for label in labels)


def test_the_progress_of_one_photo_moves_while_it_is_attacked(toy, cli, monkeypatch):
    seen = []
    monkeypatch.setattr(ProgressBar, "_update", lambda _, *event: seen.append(event))
    photo = next(Path("photos").glob("*.png"))
    cli("attack", photo, "--target", 4, "--out", "made", *MODELS, "--set", "dim.steps=40")
    crafting = [progress.fraction for unit, progress in seen if unit.label.startswith("Craft")]
    assert crafting == [0, 0.25, 0.5, 0.75, 1, 1]


def test_an_interrupted_attack_is_finished_by_the_same_command(toy, cli, monkeypatch):
    command = "attack", "photos", "--target", 4, "--out", "made", *MODELS
    with monkeypatch.context() as patch:
        patch.setattr("benchmark.runner.output.export.before_and_after", Mock(side_effect=OSError))
        cli(*command, status=2)
    cli(*command)
    assert sorted(path.name for path in Path("made").iterdir()) == [
        "adversarial",
        "before-and-after",
        "clean",
    ]


def test_png_names_never_collide():
    names = ["a.jpg", "A.png", "a.jpg.bmp", "b/a.jpg"]
    assert len({name.casefold() for name in png_names(names).values()}) == 4


def test_a_flat_folder_from_other_code_is_matched_by_name(crafted):
    assert "authors" not in crafted("made/adversarial", "--data", "photos", "--target", 4).out
    assert pd.read_csv("out/summary.csv").loc[0, ["n", "tasr"]].tolist() == [10, 100]


def test_an_image_beyond_the_budget_is_named(crafted):
    assert "00.png is 16 grey levels" in crafted("made", "--eps", 15, status=2).err


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.unlink(), "no images named like 03.png"),
        (lambda path: Image.open(path).resize((90, 90)).save(path), "90×90"),
        (lambda path: path.write_bytes(path.read_bytes()[:99]), "Can't read"),
    ],
)
def test_n_never_shrinks(crafted, spoil, complaint):
    spoil(Path("made/adversarial/03.png"))
    assert complaint in crafted("made", status=2).err


def test_score_needs_the_clean_images_and_a_target(crafted):
    assert "--data" in crafted("made/adversarial", status=2).err
    assert "--target" in crafted("made/adversarial", "--data", "photos", status=2).err


def test_score_crafts_nothing(crafted):
    assert "crafts nothing" in crafted("made", "--set", 'attacks=["given", "swap"]', status=2).err


@pytest.mark.pretrained
def test_the_readmes_photo(cli, example):
    photo = sample_photos()[0]
    shutil.copy(photo.folder / photo.name, "photo.jpg")
    assert example("README.md", "sh", "benchmark attack").split(maxsplit=3)[2] == "photo.jpg"
    printed = cli("attack", "photo.jpg", "--target", "rock python", "--out", "out/")
    assert "bull mastiff" in printed.out
    assert printed.out.count("rock python") >= 2
    assert "ships a generator" in printed.err
    assert "Train" not in printed.err
    assert min(Image.open("out/adversarial/photo.png").size) == 224


def test_victims_that_differ_only_in_settings_are_both_shown(toy, cli):
    victims = "--victim", f"jpeg@quality=1+{SHARPER}", "--victim", f"jpeg@quality=95+{SHARPER}"
    printed = cli("attack", "photos/00.png", "--target", 1, *MODELS, *victims, "--out", "o").out
    assert "quality=1+" in printed
    assert "quality=95+" in printed


def test_settings_for_s4st_choose_it(toy, cli):
    options = "--target", 1, "--set", "s4st.steps=2", "--out", "o"
    assert "Using S4ST" in cli("attack", "photos/00.png", *MODELS[2:], *options).err
    change = pixels("o/adversarial/00.png") - pixels("o/clean/00.png")
    assert 0 < abs(change).max() <= 4
