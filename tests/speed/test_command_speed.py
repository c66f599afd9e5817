"""Whole commands: how long they take, and what a run spends outside its networks."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image

from benchmark.attack.generator import Generator, read_card
from benchmark.data.sample import sample_photos
from benchmark.models.classifier import Classifier

BENCHMARK = "-m", "benchmark"
BASELINE = Path(__file__).parents[2] / "results/gate"
LIGHT = {
    "help": ["--help"],
    "report": ["report", BASELINE, "--out", "report.html"],
    "check": ["check", BASELINE, "--baseline", BASELINE, "--out", "."],
}


@pytest.mark.parametrize("name", LIGHT)
def test_a_light_command(python, name):
    assert python("Light commands", *BENCHMARK, *LIGHT[name], rounds=5).stdout


@pytest.mark.parametrize("name", ["table1", "table2", "table3", "table4", "ablation-k"])
def test_a_first_look(python, name):
    python("The quick profile", *BENCHMARK, "run", "--experiment", name, "--out", "out")
    assert pd.read_csv("out/summary.csv").tasr.max() > 0


def test_training_lfaa_plus_for_a_new_class(python):
    asked = "--attack", "lfaa-plus", "--target", "507", "--train-data", "sample"
    python("Training", *BENCHMARK, "train", *asked, "--out", "lock.safetensors")
    assert not read_card(Path("lock.safetensors")).unlearned


@pytest.mark.parametrize("side", [300, 4000])
def test_attacking_a_photo(python, side):
    photo = sample_photos()[3]
    Image.open(photo.folder / photo.name).resize((side, side * 3 // 4)).save("photo.jpg")
    asked = "attack", "photo.jpg", "--target", "62", "--out", "out"
    assert "rock python" in python("A photo", *BENCHMARK, *asked).stdout


def test_attacking_a_photo_towards_a_class_that_does_not_ship(python):
    photo = sample_photos()[3]
    asked = "attack", photo.folder / photo.name, "--target", "combination lock", "--out", "out"
    assert python("A photo", *BENCHMARK, *asked).stdout.count("combination lock") >= 2


@pytest.mark.parametrize("others", [0, 1])
def test_a_run_beside_a_busy_process(python, request, others):
    for _ in range(others):
        request.addfinalizer(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
    asked = "--table", "2", "--attack", "dim", "--victim", "resnet50", "--victim", "densenet121"
    python("A busy machine", *BENCHMARK, "run", *asked, "--out", "out")
    assert pd.read_csv("out/summary.csv").tasr.max() > 50


def test_a_whole_run_beside_the_time_inside_its_networks(benchmark, cli, shared, monkeypatch, note):
    inside = []

    def timed(function):
        def wrapper(*arguments, **options):
            started = time.perf_counter()
            result = function(*arguments, **options)
            inside.append(time.perf_counter() - started)
            return result

        return wrapper

    for owner, name in (Classifier, "forward"), (Generator, "__call__"), (torch.autograd, "grad"):
        monkeypatch.setattr(owner, name, timed(getattr(owner, name)))
    line = ["run", "--table", 2, "--data", shared / "data/nips2017", "--images", 200]
    line += ["--attack", "mi-fgsm", "--attack", "lfaa", "--device", "cpu", "--out", "out"]
    line += ["--victim", "resnet50", "--victim", "densenet121"]
    benchmark.pedantic(cli, line, rounds=1)
    more = benchmark.stats.stats.median / sum(inside) - 1
    note(f"A whole run, after imports: {more:.1%} more than its {sum(inside):.0f} s in networks")
    assert set(pd.read_csv("out/summary.csv").n) == {199}
