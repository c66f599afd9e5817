"""Reports of runs that the runner made."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER, TINTED

from benchmark.analysis.run import Run
from benchmark.errors import Unavailable
from benchmark.models.user import UserModel

NASTY = "=<script>|_%.py:attack"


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


def test_an_at_sign_in_a_path_is_no_setting(toy):
    Path("me@work.py").write_text("def attack(model, images, targets, eps): return images")
    toy("--attack", "me@work.py:attack", "--attack", "tim@steps=2,kernel=3")
    assert "| **me@work.py:attack** |" in Path("out/report.md").read_text()
    assert "| **TIM (steps=2,kernel=3)** |" in Path("out/report.md").read_text()


@pytest.mark.parametrize("file", ["report.html", "report.md", "summary.csv", "table.tex"])
def test_report_renders_again_what_the_run_wrote(toy, cli, file):
    toy()
    cli("report", "out", "--out", file)
    assert Path(file).read_text() == Path("out", file).read_text()


def test_a_changed_setting_is_in_the_rows_label(toy):
    run = toy("--set", "mi-fgsm.steps=3")
    assert "**MI-FGSM** (steps=3)" in Path("out/report.md").read_text()
    assert set(run.summary.variant) == {"size=80, steps=3"}


def test_a_rows_own_setting_is_not_put_down_to_its_namesakes(toy):
    toy("--attack", "tim", "--attack", "tim@step=1")
    assert "Changed from the authors'" not in Path("out/report.md").read_text()


def test_edited_or_newer_runs_are_refused(toy, cli):
    manifest = toy().manifest
    shutil.copytree("out", "newer")
    Path("newer/manifest.json").write_text(json.dumps(manifest | {"format": 99}))
    assert "Upgrade" in cli("report", "newer", status=2).err
    predictions = Path("out/predictions.csv")
    predictions.write_text("".join(predictions.read_text().splitlines(keepends=True)[:-1]))
    assert "has changed" in cli("report", "out", status=2).err


def test_a_mean_covers_the_victims_scored_and_the_papers_covers_the_same(toy, monkeypatch):
    class Missing(UserModel):
        @property
        def sha256(self):
            if self.name == "more.py:missing":
                raise Unavailable("No weights. Fetch them.")
            return super().sha256

    monkeypatch.setattr("benchmark.models.lookup.UserModel", Missing)
    Path("more.py").write_text(
        "from toys import *\n"
        "def missing(): return Tint(TINTS)\n"
        "def hard(): return Tint(TINTS * torch.tensor([[0], [1], [1], [1], [1], [1]]))"
    )
    victims = [TINTED, SHARPER, "more.py:hard", "more.py:missing"]
    with Path("toy.toml").open("a") as file:
        file.write(f"[quoted]\nsource = 'A paper'\nvictims = {victims}\n")
        file.write(f"rates.'{TINTED}'.mi-fgsm = [99, 10, 20, 90]")
    summary = toy(*(part for victim in victims for part in ("--victim", victim))).summary

    assert summary.status.tolist() == ["ok", "ok", "ok", "unavailable", "ok"]
    assert summary.victim[4] == f"mean({SHARPER} more.py:hard)"
    assert summary.tasr[2] < summary.tasr[1]
    assert summary.tasr[4] == summary.tasr[1:3].mean()
    assert summary.paper.tolist() == [99, 10, 20, 90, 15]
    assert "n/a: No weights. Fetch them." in Path("out/report.md").read_text()


def test_runs_in_one_csv_can_be_told_apart(toy, cli):
    toy("--eps", 8)
    shutil.move("out", "half")
    toy()
    cli("report", "half", "out", "--out", "both.csv")
    both = pd.read_csv("both.csv")
    assert both.variant.tolist() == ["eps=8, size=80"] * 3 + ["size=80"] * 3
    assert both.run.nunique() == 2
