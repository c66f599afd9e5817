"""Files written by released versions. They must open in every later one: never regenerate them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from baselines.iterative.s4st import S4ST
from benchmark.analysis.run import Run
from benchmark.attack.generator import Generator, read_card
from benchmark.errors import BenchmarkError
from benchmark.models.hardware import CPU
from lfaa.attack import LFAA
from lfaa.plus.attack import LFAAPlus

FORMATS = Path(__file__).parent


def test_a_run_of_format_1(cli):
    cli("report", FORMATS / "run-1", "--out", "summary.csv")
    lfaa = pd.read_csv("summary.csv").query("attack == 'lfaa'")
    assert lfaa.status.tolist() == ["ok", "ok", "unavailable", "ok"]
    assert lfaa.white_box.tolist() == [True, False, False, False]
    assert lfaa.tasr.dropna().tolist() == [33.33] * 3
    assert lfaa.paper.tolist() == [95.8, 80.1, 66.6, 80.1]
    run = Run.open(FORMATS / "run-1")
    assert run.records.margin[0] == 16.32
    assert run.records.ssim.isna().all()
    assert run.manifest.experiment == "table2"
    assert run.manifest.rows[1].generators[0]["curve"][-1]["success"] == {"150": 54}


def test_a_run_survives_windows_line_endings(tmp_path):
    for file in shutil.copytree(FORMATS / "run-1", tmp_path / "run").iterdir():
        file.write_text(file.read_text("utf-8"), "utf-8", newline="\r\n")
    assert Run.open(tmp_path / "run").records.equals(Run.open(FORMATS / "run-1").records)


def test_a_generator_of_format_1():
    file = FORMATS / "generator-1.safetensors"
    card = read_card(file)
    assert (card.targets, card.eps, card.curve[-1].seen) == ((0, 3), 16, 64)
    generator = Generator.load(file, LFAA.from_card(card).network, CPU)
    pattern = generator(torch.linspace(0, 1, 1536).view(2, 3, 16, 16), torch.tensor([0, 3]))
    expected = [0.058396, 0.077873, -0.029557, 0.061822, 0.078207, -0.026974]
    assert pattern[..., 8, 8].flatten().tolist() == pytest.approx(expected, abs=1e-5)


def test_a_run_of_format_2():
    run = Run.open(FORMATS / "run-2")
    assert run.records.loc[0, ["margin", "ssim"]].tolist() == [-0.017, 0.622]
    assert run.manifest.protocol.defenses == {"jpeg": {"quality": 75}}
    assert run.manifest.layout.metrics == ("tasr", "accuracy")
    assert run.gallery.png(0, 1).startswith(b"\x89PNG")


def test_s4st_in_a_run_of_format_2_has_todays_settings(tmp_path):
    file = shutil.copytree(FORMATS / "run-2", tmp_path / "run") / "manifest.json"
    fields, settings = json.loads(file.read_text("utf-8")), S4ST().model_dump()
    released = {name: value for name, value in settings.items() if name != "copies"}
    fields["protocol"]["attacks"][-1] |= {"reference": "baselines.s4st:S4ST", "settings": released}
    file.write_text(json.dumps(fields))
    assert Run.open(file.parent).manifest.protocol.attacks[-1].settings == settings


def test_a_generator_of_format_2():
    file = FORMATS / "generator-2.safetensors"
    attack = LFAAPlus.from_card(read_card(file))
    generator = Generator.load(file, attack.network, CPU)
    images = torch.linspace(0, 1, 6144).view(2, 3, 32, 32)
    change = attack.generate(generator, images, torch.tensor([0, 3]), 1) - images
    expected = [0.373569, 0.187832, 0.025211, -1, -0.350603, -0.413642]
    assert change[..., 8, 8].flatten().tolist() == pytest.approx(expected, abs=1e-4)


def test_a_run_of_format_3():
    run = Run.open(FORMATS / "run-3")
    assert (run.manifest.protocol.goal, run.manifest.protocol.passes) == ("untargeted", (2, 4))
    assert run.records.target.equals(run.records.label)
    assert (run.records.margin > 0).all()
    assert run.manifest.direct["toys.py:sharper"].survived == {"00.png": 1, "01.png": 1}
    assert run.manifest.models["ensemble:toys.py:tinted,toys.py:sharper"].same_weights == (
        "ensemble:toys.py:tinted,toys.py:sharper",
        "toys.py:sharper",
        "toys.py:tinted",
    )


def test_a_newer_generator_asks_for_an_upgrade(tmp_path):
    save_file({}, tmp_path / "g", metadata={"card": json.dumps({"format": 99})})
    with pytest.raises(BenchmarkError, match="Upgrade"):
        read_card(tmp_path / "g")
