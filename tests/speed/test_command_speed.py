"""Whole commands: how long the light ones take, and what a run spends outside its networks."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

from benchmark.attack.generator import Generator
from benchmark.models.classifier import Classifier

BASELINE = Path(__file__).parents[2] / "results/gate"
LIGHT = {
    "help": ["--help"],
    "report": ["report", BASELINE, "--out", "report.html"],
    "check": ["check", BASELINE, "--baseline", BASELINE, "--out", "."],
}


@pytest.mark.parametrize("name", LIGHT)
def test_a_light_command(benchmark, tmp_path, name):
    command = [sys.executable, "-m", "benchmark", *LIGHT[name]]
    benchmark.group = "Light commands"
    options = {"cwd": tmp_path, "capture_output": True}
    assert benchmark.pedantic(subprocess.run, [command], options, rounds=5).returncode == 0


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
    command = ["run", "--table", 2, "--data", shared / "data/nips2017", "--images", 200]
    command += ["--attack", "mi-fgsm", "--attack", "lfaa", "--device", "cpu", "--out", "out"]
    command += ["--victim", "resnet50", "--victim", "densenet121"]
    benchmark.pedantic(cli, command, rounds=1)
    more = benchmark.stats.stats.median / sum(inside) - 1
    note(f"A whole run, after imports: {more:.1%} more than its {sum(inside):.0f} s in networks")
    assert set(pd.read_csv("out/summary.csv").n) == {199}
