"""Whole commands: how long they take, and what a run spends outside its networks."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

from benchmark.attack.generator import Generator, read_card
from benchmark.models.classifier import Classifier

BASELINE = Path(__file__).parents[2] / "results/gate"
LIGHT = {
    "help": ["--help"],
    "report": ["report", BASELINE, "--out", "report.html"],
    "check": ["check", BASELINE, "--baseline", BASELINE, "--out", "."],
}


@pytest.fixture
def command(benchmark, tmp_path, monkeypatch):
    """Times the command in a process of its own, with an empty cache, and gives its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHMARK_CACHE", "units")

    def run(group, *arguments, rounds=1):
        benchmark.group = group
        line, options = [sys.executable, "-m", "benchmark", *arguments], {"capture_output": True}
        return benchmark.pedantic(subprocess.run, [line], options, rounds=rounds).returncode

    return run


@pytest.mark.parametrize("name", LIGHT)
def test_a_light_command(command, name):
    assert command("Light commands", *LIGHT[name], rounds=5) == 0


@pytest.mark.parametrize("name", ["table1", "table2", "table3", "table4", "ablation-k"])
def test_a_first_look(command, name):
    assert command("The quick profile", "run", "--experiment", name, "--out", "out") == 0
    assert pd.read_csv("out/summary.csv").tasr.max() > 0


def test_training_lfaa_plus_for_a_new_class(command):
    asked = "--attack", "lfaa-plus", "--target", "507", "--train-data", "sample"
    assert command("Training", "train", *asked, "--out", "lock.safetensors") == 0
    assert not read_card(Path("lock.safetensors")).unlearned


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
