"""--export, and success on only the images that were right when clean."""

from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER

from benchmark.analysis.run import Run


@pytest.mark.parametrize("goal", [["--set", "assignment=all"], ["--untargeted"]])
def test_score_reads_an_export_and_gets_the_runs_figures(toy, cli, goal):
    records = toy(*goal, "--eps", 3, "--victim", SHARPER, "--export", "images").records
    (row,) = Path("images").glob("mi-fgsm-*")
    options = "--victim", SHARPER, *(goal if len(goal) == 1 else ())
    cli("score", row, "--data", "images/clean", *options, "--out", "scored")
    assert Run.open(Path("scored")).manifest.protocol.eps == 3
    columns = ["label", "target", "prediction", "margin", "rms"]
    assert pd.read_csv("scored/predictions.csv")[columns].equals(records[columns])


def test_it_has_transferattacks_layout(toy):
    toy("--export", "images")
    table, (row,) = pd.read_csv("images/clean/labels.csv"), Path("images").glob("mi-fgsm-*")
    assert list(table) == ["filename", "label", "targeted_label"]
    assert table.targeted_label.isin([0, 4]).all()
    for folder in row, Path("images/clean/images"):
        assert {folder / name for name in table.filename} == set(folder.glob("*.png"))
    assert "isn't empty" in toy("--export", "images", status=2).err


def test_success_on_correct_images_leaves_out_those_that_were_wrong_anyway(toy, cli):
    table = Path("photos/labels.csv")
    table.write_text(
        table.read_text().replace("00.png,0", "00.png,1").replace("01.png,1", "01.png,2")
    )
    cell = toy("--untargeted", "--eps", 0).summary.iloc[0]
    assert (cell.uasr, cell.asr_correct) == (16.67, 0)
    assert "right when clean," not in cli("report", "out", "--format", "md").out
    assert "right when clean," in cli("report", "out", "--correct-only", "--format", "md").out
    assert "right when clean" in " ".join(toy("--correct-only").out.split())


def test_scoring_an_export_counts_the_copies_of_an_image_as_one(toy, cli):
    run = toy("--set", "assignment=all", "--eps", 3, "--victim", SHARPER, "--export", "images")
    (row,) = Path("images").glob("mi-fgsm-*")
    cli("score", row, "--data", "images/clean", "--victim", SHARPER, "--out", "scored")
    interval = ["tasr_low", "tasr_high"]
    assert pd.read_csv("scored/summary.csv")[interval].equals(run.summary[interval])


def test_classes_that_are_named_by_numbers_are_read_back(toy, cli):
    Path("coins.txt").write_text("1\n2\n5\n10\n20\n50")
    table = Path("photos/labels.csv")
    table.write_text(table.read_text().replace("label", "label_index"))
    options = "--classes", "coins.txt", "--victim", SHARPER
    records = toy(*options, "--target", 5, "--export", "images").records
    assert set(records.target) == {2}
    (row,) = Path("images").glob("mi-fgsm-*")
    cli("score", row, "--data", "images/clean", *options, "--out", "scored")
    columns = ["label", "target", "prediction"]
    assert pd.read_csv("scored/predictions.csv")[columns].equals(records[columns])


def test_an_unbounded_attack_without_resizing_is_scored_as_it_was_run(toy, cli):
    Path("free.py").write_text(
        "from benchmark.attack.interface import Attack\n"
        "class Free(Attack):\n"
        "    bounded = False\n"
        "    def craft(self, model, batch): return batch.images / 2"
    )
    toy("--attack", "./free.py:Free", "--set", "resize=false", "--export", "images")
    (row,) = Path("images").glob("free.py_Free-*")
    with (row / "settings.toml").open("a") as settings:
        settings.write("lr = 0.01")
    cli("score", row, "--data", "images/clean", "--victim", SHARPER, "--out", "scored")
    protocol = Run.open(Path("scored")).manifest.protocol
    assert (protocol.eps, protocol.resize) == (255, False)


def test_a_long_name_of_a_row_is_cut(toy):
    (folder := Path("é" * 100, "b" * 100)).mkdir(parents=True)
    (folder / "m.py").write_text("from toys import tinted")
    pairs = toy("--surrogate", f"{folder}/m.py:tinted", "--export", "images").manifest["pairs"]
    assert len([*Path("images").glob("mi-fgsm-é*/*.png")]) == pairs
