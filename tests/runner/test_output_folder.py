"""A run's folder is replaced whole or not at all."""

import errno
import os
from itertools import count
from pathlib import Path

import pytest

from benchmark.analysis.run import Run


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def failing_at(turn, function, error):
    calls = count(1)

    def call(*arguments):
        if next(calls) == turn:
            raise error
        return function(*arguments)

    return call


@pytest.mark.parametrize("turn", [1, 3, 7])
def test_a_full_disk_leaves_the_earlier_run(toy, monkeypatch, turn):
    toy("--eps", 8)  # With its units cached, all that the last run writes is its folder.
    toy()
    before = contents("out")
    monkeypatch.setattr(os, "fsync", failing_at(turn, os.fsync, OSError(errno.ENOSPC, "Full")))
    assert "left as it was" in toy("--eps", 8, status=2).err
    assert contents("out") == before


def test_a_replacement_that_is_cut_short_is_finished_by_the_next_reader(toy, monkeypatch):
    toy()
    with monkeypatch.context() as patch:
        patch.setattr("benchmark.files.finish_replacing", lambda _: None)
        toy("--eps", 8)
    Path("out/.replacement/manifest.json").replace("out/manifest.json")
    run = Run.open(Path("out"))
    assert run.manifest.protocol.eps == run.records.linf.max() == 8


def test_other_files_in_the_folder_are_kept(toy):
    toy()
    Path("out/notes.txt").write_text("mine")
    toy("--eps", 8)
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("where", ["image", "attack"])
def test_a_name_that_is_not_utf8_is_refused_before_any_work(toy, where):
    toy()
    before, name = contents("out"), os.fsdecode(b"caf\xe9")
    Path(f"{name}.py").write_text("def attack(model, images, targets, eps): return images")
    if where == "image":
        Path("photos/labels.csv").unlink()
        Path("photos/00.png").rename(f"photos/{name}.png")
    options = ("--attack", f"{name}.py:attack") if where == "attack" else ()
    printed = toy(*options, status=2).err
    assert "isn't UTF-8" in printed
    assert "✓" not in printed
    assert contents("out") == before


@pytest.mark.parametrize("seeds", [["--seed", 0], ["--seed", 0, "--seed", 1]])
def test_another_tools_runs_json_is_kept(toy, seeds):
    Path("out").mkdir()
    Path("out/runs.json").write_text('["mine"]')
    assert "runs.json would be overwritten" in toy(*seeds, status=2).err
    assert contents("out") == {Path("out/runs.json"): b'["mine"]'}
