"""An engineer with a model."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from toys import SHARPER, TINTED, TINTS, work

NAMES = ["apple", "basil", "cornflower", "duck egg", "fuchsia", "gold"]
FACTORY = """
from toys import *
def model(): return nn.Sequential(nn.Identity(), Tint(0 * TINTS))
def flat(): return nn.Sequential(nn.AvgPool2d(32), nn.Flatten(), nn.Linear(3, 6))
def tensorflow(): return Tint(torch.cat([torch.ones(1, 3), 60 * TINTS, torch.zeros(994, 3)]))
"""


class Code:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.fixture
def named_folders(toy):
    for photo in Path("photos").glob("*.png"):
        (folder := Path("named", NAMES[int(photo.stem) % 6])).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder)
    return "--data", "named"


def test_class_folders_name_a_models_own_classes(toy, named_folders):
    run = toy(*named_folders, "--target", "Duck_Egg")
    assert run.manifest["target_names"] == {"3": "duck egg"}
    assert set(run.summary.clean_acc) == {100}
    assert set(run.summary.accuracy) == {0}
    assert "no proof of robustness" in " ".join(run.out.split())
    assert "Did you mean 5 (gold)" in toy(*named_folders, "--target", "golf", status=2).err


def test_a_file_names_them_where_the_folders_cannot(toy, named_folders):
    shutil.rmtree("named/basil")
    assert "--classes" in toy(*named_folders, status=2).err
    Path("names.txt").write_text("\r\n".join(NAMES) + "\r\n\r\n", "utf-8-sig")
    assert set(toy(*named_folders, "--classes", "names.txt").summary.clean_acc) == {100}
    Path("names.txt").write_text("\n".join(NAMES[:5]))
    assert "5 names" in toy(*named_folders, "--classes", "names.txt", status=2).err


@pytest.mark.parametrize("file", ["best@9.pt", "w.safetensors"])
def test_a_checkpoint_goes_into_the_part_that_it_fits_and_crafts_nothing_again(toy, file):
    Path("net.py").write_text(FACTORY)
    torch.save({"epoch": 9, "state_dict": {"module.weights": 80 * TINTS}}, "best@9.pt")
    save_file({"weights": 80 * TINTS}, "w.safetensors")
    expected = toy("--victim", SHARPER).records.margin
    run = toy("--victim", f"net.py:model@{file}")
    assert run.records.margin.equals(expected)
    assert work(run) == {"Score clean", "Score attacks"}


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [({"weights": Code()}, "holds code"), ({"other": TINTS}, "'other'"), ([1], "no state dict")],
)
def test_a_bad_checkpoint_is_refused_and_never_run(toy, saved, complaint):
    Path("net.py").write_text(FACTORY)
    torch.save(saved, "w.pt")
    assert complaint in toy("--victim", "net.py:model@w.pt", status=2).err
    assert not Path("ran").exists()


def test_a_factory_runs_once(toy):
    Path("net.py").write_text(
        "from toys import *\ndef model(): print('x', file=open('calls', 'a')); return tinted()"
    )
    toy("--surrogate", "net.py:model", "--victim", "net.py:model")
    assert Path("calls").read_text() == "x\n"


def test_a_model_of_one_size_is_told_how_to_get_it_and_then_always_does(toy):
    Path("net.py").write_text(FACTORY)
    torch.save({"weight": 60 * TINTS, "bias": -30 * TINTS.sum(1)}, "w.pt")
    options = "--surrogate", "net.py:flat@w.pt", "--attack", "dim"
    assert "--size" in toy(*options, status=2).err
    assert set(toy(*options, "--size", 32).summary.tasr) == {100}


def test_a_1001_way_head_loses_its_background_and_says_so(toy):
    Path("net.py").write_text(FACTORY)
    summary = toy("--surrogate", "net.py:tensorflow", "--victim", "net.py:tensorflow").summary
    assert summary.clean_acc.tolist() == [100]
    assert "background dropped" in summary.variant[0]


def test_the_model_gate_follows_a_checkpoint_to_its_next_version(toy, cli):
    Path("net.py").write_text(FACTORY)
    for name, weights in ("v1", 80 * TINTS), ("v2", 70 * TINTS), ("v3", TINTS[[0, 1, 2, 3, 5, 4]]):
        torch.save({"weights": weights}, f"{name}.pt")
        toy("--surrogate", TINTED, "--victim", f"net.py:model@{name}.pt")
        shutil.move("out", name)
    cli("check", "v2", "--baseline", "v1", "--gate", "model")
    cli("check", "v3", "--baseline", "v1", "--gate", "model", status=1)


@pytest.mark.pretrained
def test_the_readmes_story_on_a_vision_transformer(cli, example):
    Path("model.py").write_text(example("README.md", "python", "# model.py"))
    command = example("README.md", "sh", "benchmark run --experiment robustness").split()[1:]
    small = "--images", 2, "--set", "logits.steps=5", "--set", "dim.steps=5"
    cli(
        "run",
        "--experiment",
        "robustness",
        "--victim",
        "resnet50",
        *small,
        "--set",
        "direct_attacks=[]",
    )
    printed = cli(*command, *small, "--out", "out")
    assert "Craft" not in printed.err
    cells = pd.read_csv("out/summary.csv").query("victim == 'model.py:build'")
    assert cells.attack.tolist() == ["worst-case", "dim", "logits", "lfaa-plus"]
    assert cells.clean_acc.min() >= 75
    assert cells.accuracy.iloc[0] == 0
    assert cells[["accuracy", "tasr"]][1:].notna().all(axis=None)
    assert "masking" not in printed.out
