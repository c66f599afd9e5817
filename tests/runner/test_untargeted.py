"""--untargeted, through each command, the API, the report and both gates."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER, TINTED, sharper, tinted

from benchmark.api import BenchmarkError, craft, load, score

USERS = """
import torch
import torch.nn.functional as F
from baselines.iterative import IterativeAttack

def away(model, images, targets, eps, labels):
    assert targets is None
    loss = F.cross_entropy(model(images.requires_grad_()), labels)
    return (images + eps * torch.autograd.grad(loss, images)[0].sign()).clamp(0, 1)

def towards(model, images, targets, eps):
    return images

class OwnLoss(IterativeAttack):
    def loss(self, logits, batch):
        return F.cross_entropy(logits, batch.targets, reduction="none")

class OwnGradient(IterativeAttack):
    def gradient(self, state):
        images = state.images.detach().requires_grad_()
        loss = F.cross_entropy(state.model(images), state.batch.targets)
        return torch.autograd.grad(loss, images)[0]

class OwnTransform(IterativeAttack):
    def transform(self, images):
        return images.flip(3)
"""


@pytest.mark.parametrize(
    "attack",
    [
        "dim",
        "logits@steps=9",
        "square@queries=300",
        "torchattacks:BIM",
        "my.py:away",
        "my.py:OwnTransform",
    ],
)
def test_every_image_counts_and_loses_its_label(toy, attack):
    Path("my.py").write_text(USERS)
    result = toy("--untargeted", "--attack", attack)
    cell = result.summary.iloc[1]
    assert (cell.n, cell.clean_acc, cell.uasr, cell.asr_correct) == (12, 100, 100, 100)
    assert result.summary.tasr.isna().all()
    assert (result.records.margin > 0).all()
    assert (result.records.clean_margin < 0).all()
    assert "Cells give untargeted success" in result.out
    assert "Targeted" not in Path("out/report.html").read_text()


def test_no_change_is_no_success(toy):
    assert toy("--untargeted", "--eps", 0).summary.uasr.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--attack", "lfaa"], "LFAA can only aim at a target"),
        (["--attack", "po-trip"], "Po-Trip can only aim at a target"),
        (["--attack", "my.py:towards"], "must take `labels`"),
        (["--attack", "my.py:OwnLoss"], "in `goals`"),
        (["--attack", "my.py:OwnGradient"], "in `goals`"),
        (["--set", "assignment=all"], "has no target"),
        (["--data", "unlabelled", "--dry-run"], "has no label"),
        (["--target", "1"], "has no target"),
        (["--data", "unlabelled"], "has no label"),
    ],
)
def test_what_cannot_be_untargeted_gets_one_line_and_no_work(toy, options, advice):
    Path("my.py").write_text(USERS)
    shutil.copytree("photos", "unlabelled", ignore=shutil.ignore_patterns("*.csv"))
    (line,) = toy("--untargeted", *options, status=2).err.splitlines()
    assert advice in line
    assert not list(Path("cache").glob("*.safetensors"))


def test_both_gates_see_a_change_in_untargeted_success(toy, cli):
    for name, scale in ("strong", 1), ("weak", 0):
        Path("my.py").write_text(USERS.replace("images + eps", f"images + {scale} * eps"))
        toy("--untargeted", "--attack", "my.py:away")
        shutil.move("out", name)
    assert "margin" in cli("check", "weak", "--baseline", "strong", status=1).out
    cli("check", "weak", "--baseline", "strong", "--gate", "model")
    assert (
        "success" in cli("check", "strong", "--baseline", "weak", "--gate", "model", status=1).out
    )
    cli("check", "weak", "--require", "success=0")
    cli("check", "strong", "--require", "success=99", status=1)
    toy("--attack", "my.py:towards")
    assert "goal" in cli("check", "out", "--baseline", "strong", status=2).out


def test_attack_needs_no_labels_and_score_does(toy, cli):
    shutil.copytree("photos", "unlabelled", ignore=shutil.ignore_patterns("*.csv"))
    models = "--surrogate", TINTED, "--victim", SHARPER
    for photos in "photos", "unlabelled":
        cli("attack", photos, "--untargeted", *models, "--size", 80, "--out", f"{photos}-out")
        crafted, _ = load(f"{photos}-out/adversarial", size=80)
        assert len(crafted) == 12
    cli("score", "photos-out", "--untargeted", "--victim", SHARPER, "--out", "out")
    assert pd.read_csv("out/summary.csv").uasr.tolist() == [100, 100]
    cli("score", "unlabelled-out", "--untargeted", "--victim", SHARPER, status=2)


def test_from_python_with_and_without_labels(toy):
    images, labels = load("photos", size=80)
    for known in {"labels": labels}, {}:
        crafted = craft(images, None, "mi-fgsm", tinted(), **known)
        assert score(crafted, None, [sharper()], labels=labels).uasr.item() == 100
    assert score(images, None, [sharper()], labels=labels).uasr.item() == 0
    with pytest.raises(BenchmarkError, match="label"):
        score(images, None, [sharper()])
