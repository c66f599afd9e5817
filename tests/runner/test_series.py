"""Several seeds or values of ε in one command."""

from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER, write_photos

from benchmark.api import run
from benchmark.report.document import Report
from benchmark.report.folder import open_runs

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


@pytest.mark.parametrize("changed", ["attack", "photos", None])
def test_runs_are_averaged_only_if_their_code_and_photos_are_the_same(toy, cli, changed):
    Path("my.py").write_text(EVERY_OTHER_SEED)
    cli(*RUN[:-1], "a", "--attack", "my.py:attack")
    if changed == "attack":
        Path("my.py").write_text(EVERY_OTHER_SEED.replace("0.5", "0"))
    if changed == "photos":
        write_photos(Path("photos"), 12, seed=5)
    cli(*RUN[:-1], "b", "--attack", "my.py:attack", "--seed", 1)
    assert ("±" in cli("report", "a", "b").out) == (changed is None)


def test_a_function_from_python_is_averaged_over_seeds(toy):
    run("toy.toml", out="out", seed=[0, 1], attacks=[lambda model, images, targets, eps: images])
    assert "0.0 ± 0.0" in Path("out/report.md").read_text()


def test_the_mean_covers_every_panel_and_each_metric_has_a_table(toy, cli):
    Path("m.py").write_text("from toys import *\ndef other(): return Tint(70 * TINTS)")
    Path("toy.toml").write_text(
        Path("toy.toml").read_text() + f"[[layout.panels]]\nvictims = ['{SHARPER}']"
    )
    cli(
        *RUN,
        "--victim",
        SHARPER,
        "--victim",
        "m.py:other",
        "--eps",
        0,
        "--eps",
        16,
        "--correct-only",
    )
    report = Report(open_runs(Path("out")))
    row = next(iter(report.sections.values())).table.summary[0]
    assert (row.mean.victims, row.black_box.victims) == ((SHARPER,), (SHARPER, "m.py:other"))
    assert any("right when clean" in table.title for table in report.comparisons[0].tables)


def test_a_series_is_replaced_whole_or_not_at_all(toy, cli):
    def contents():
        return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}

    cli(*RUN, "--eps", 2, "--eps", 4, "--eps", 8)
    before = contents()
    Path("my.py").write_text(
        "def attack(model, images, targets, eps): return images + (eps > 0.01)"
    )
    again = *RUN, "--attack", "my.py:attack", "--eps", 2, "--eps", 4, "--export", "images"
    cli(*again, status=2)
    assert contents() == before
    Path("my.py").write_text("def attack(model, images, targets, eps): return images")
    cli(*again)
    assert sorted(path.name for path in Path("out").glob("eps*")) == ["eps2-seed0", "eps4-seed0"]
    assert sorted(path.name for path in Path("images").iterdir()) == ["eps2-seed0", "eps4-seed0"]
    assert "subfolders" in cli("check", "out", "--require", "success=5", status=2).out


def test_set_overrides_a_list_in_the_file(toy):
    Path("toy.toml").write_text("seed = [4, 5]\n" + Path("toy.toml").read_text())
    assert toy("--set", "seed=3").manifest["protocol"]["seed"] == 3


def test_a_generator_needs_to_fit_only_one_eps(toy, cli):
    toy("--attack", "lfaa", "--target", 0, "--train-data", "training")
    (file,) = Path("cache").glob("generator-*.safetensors")
    given = "--attack", "lfaa", "--target", 0, "--generator", file
    cli(*RUN[:-1], "both", *given, "--eps", 8, "--eps", 16)
    summary = pd.read_csv("both/summary.csv")
    assert set(summary[summary.status == "ok"].eps) == {16}
    assert "fits no row" in cli(*RUN[:-1], "neither", *given, "--eps", 8, "--eps", 4, status=2).err
