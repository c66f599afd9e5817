"""Several seeds or values of ε in one command."""

from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER

from benchmark.api import run

EVERY_OTHER_SEED = """
import random, torch

def attack(model, images, targets, eps):
    tint = torch.eye(3)[0, :, None, None] if random.random() < 0.5 else 0
    return (images + eps * tint).clamp(0, 1)
"""
RUN = "run", "--experiment", "toy.toml", "--out", "out"


def test_the_mean_and_deviation_are_those_of_the_separate_runs(toy, cli):
    Path("my.py").write_text(EVERY_OTHER_SEED)
    options = "--attack", "my.py:attack", "--target", 0, "--set", "assignment=all"
    seeds = [part for seed in range(5) for part in ("--seed", seed)]
    printed = cli(*RUN, *options, *seeds)
    summary = pd.read_csv("out/summary.csv")
    rates = summary[summary.victim == SHARPER].set_index("seed").tasr
    assert set(rates) == {0, 100}
    expected = f"{rates.mean():.1f} ± {rates.std():.1f}"
    for name in "report.html", "report.md":
        assert expected in Path("out", name).read_text()
    assert expected.partition(" ")[0] in Path("out/table.tex").read_text()
    assert "over the seeds 0, 1, 2, 3 and 4" in " ".join(printed.out.split())
    alone = cli("run", "--experiment", "toy.toml", *options, "--seed", 3, "--out", "alone")
    assert "Craft" not in alone.err
    assert (
        Path("alone/predictions.csv").read_text()
        == Path("out/eps16-seed3/predictions.csv").read_text()
    )


def test_several_eps_give_a_curve_and_the_command_can_be_repeated(toy, cli):
    for _ in range(2):
        cli(*RUN, "--eps", 16, "--eps", 0, "--eps", "16/255")
    summary = pd.read_csv("out/summary.csv")
    assert summary[summary.victim == SHARPER][["eps", "tasr"]].to_numpy().tolist() == [
        [16, 100],
        [0, 0],
    ]
    assert len([*Path("out/report-charts").glob("eps-*.svg")]) == 1
    cli("report", "out", "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("out/summary.csv").read_text()


def test_a_series_and_a_run_never_replace_each_other(toy, cli):
    toy()
    assert "overwritten" in cli(*RUN, "--seed", 0, "--seed", 1, status=2).err
    cli(*RUN[:-1], "series", "--seed", 0, "--seed", 1)
    assert "overwritten" in cli(*RUN[:-1], "series", status=2).err


def test_a_bad_later_value_stops_it_before_any_work(toy, cli):
    assert len(cli(*RUN, "--eps", 8, "--eps", 0.03, status=2).err.splitlines()) == 1


@pytest.mark.parametrize("where", ["file", "python"])
def test_lists_in_an_experiment_and_from_python(toy, where):
    if where == "file":
        Path("toy.toml").write_text("seed = [4, 5]\n" + Path("toy.toml").read_text())
    summary = run("toy.toml", out="out", **({"seed": [4, 5]} if where == "python" else {}))
    assert set(summary.seed) == {4, 5}
