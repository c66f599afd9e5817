import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import binomtest

from benchmark.analysis.rates import rate
from benchmark.analysis.run import Run

NASTY = "=<script>|_%.py:attack"


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_one_trial_an_image_gives_wilsons_interval(hits):
    found = rate(pd.Series(range(20)) < hits, pd.Series(range(20)))
    expected = binomtest(hits, 20).proportion_ci(method="wilson")
    assert found == pytest.approx((5 * hits, 100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize("hits", [0, 7])
def test_repeating_each_image_does_not_narrow_the_interval(hits):
    images = pd.Series(range(20))
    repeated = pd.concat([images] * 4, ignore_index=True)
    assert rate(repeated < hits, repeated) == pytest.approx(rate(images < hits, images))


def test_names_stay_text_in_every_format(toy, cli):
    Path(NASTY.partition(":")[0]).write_text(
        "def attack(model, images, targets, eps): return images"
    )
    Path("photos/01.png").rename("photos/=1+1.png")
    table = Path("photos/labels.csv")
    table.write_text(table.read_text().replace("01.png", "=1+1.png"))
    run = toy("--attack", NASTY)

    assert "<script>" not in Path("out/report.html").read_text()
    assert "=&lt;script&gt;|_%" in Path("out/report.html").read_text()
    assert r"=\<script\>\|\_%" in Path("out/report.md").read_text()
    assert run.summary.attack[0] == f"'{NASTY}"
    assert run.records.image[0] == "'=1+1.png"
    assert Run.open(Path("out")).records.loc[0, ["attack", "image"]].tolist() == [NASTY, "=1+1.png"]


@pytest.mark.parametrize("file", ["report.html", "report.md", "summary.csv"])
def test_report_renders_again_what_the_run_wrote(toy, cli, file):
    toy()
    cli("report", "out", "--out", file)
    assert Path(file).read_text() == Path("out", file).read_text()


def test_a_changed_setting_is_in_the_rows_label(toy):
    run = toy("--set", "mi-fgsm.steps=3")
    assert "**MI-FGSM** (steps=3)" in Path("out/report.md").read_text()
    assert set(run.summary.variant) == {"steps=3"}


def test_edited_or_newer_runs_are_refused(toy, cli):
    manifest = toy().manifest
    shutil.copytree("out", "newer")
    Path("newer/manifest.json").write_text(json.dumps(manifest | {"format": 99}))
    assert "Upgrade" in cli("report", "newer", status=2).err
    predictions = Path("out/predictions.csv")
    predictions.write_text("".join(predictions.read_text().splitlines(keepends=True)[:-1]))
    assert "has changed" in cli("report", "out", status=2).err
