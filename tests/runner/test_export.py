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
