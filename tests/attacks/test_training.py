import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from toys import BLIND, TINTED, tinted, write_photos

from baselines.generative.c_gsp import CGSP
from benchmark.attack.budget import leaky_project
from benchmark.models.hardware import Hardware
from benchmark.training.card import CurvePoint
from benchmark.training.generator_file import read_card
from benchmark.training.generator_task import GeneratorTask
from benchmark.training.trainer import Trainer, is_stuck, levelled_off

SMALL = ["training.width=4", "training.blocks=1", "training.crop=64", "training.held_out=4"]


@pytest.fixture
def train(tmp_path):
    photos = write_photos(tmp_path / "training", 20, seed=1)

    def arguments(*settings, surrogate=TINTED):
        options = [part for setting in (*SMALL, *settings) for part in ("--set", setting)]
        return ["train", "--surrogate", surrogate, "--train-data", str(photos), *options]

    return arguments


@pytest.mark.parametrize("attack", ["lfaa", "c-gsp"])
def test_one_conditional_generator_learns_two_opposite_targets(cli, train, attack):
    command = train(
        "training.budget=600", "training.batch=8", "training.lr=3e-3", "training.checks=1"
    )
    cli(*command, "--attack", attack, "--target", 0, "--target", 3, "--out", "both.safetensors")
    assert read_card(Path("both.safetensors")).curve[-1].success == {0: 100, 3: 100}


@pytest.mark.parametrize("profile", ["paper", "standard"])
def test_after_kill_9_the_same_command_ends_with_the_same_weights(cli, train, profile):
    command = train(
        "training.budget=240", "training.batch=2", "training.checks=6", "training.patience=0"
    )
    command += ["--profile", profile, "--target", "0", "--device", "cpu"]
    process = subprocess.Popen([sys.executable, "-m", "benchmark", *command, "--out", "killed"])
    while process.poll() is None and not list(Path("cache").glob("*.unfinished")):
        time.sleep(0.005)
    process.kill()
    process.wait()

    assert "resumed at" in cli(*command, "--out", "killed").err
    cli(*command, "--out", "whole", "--cache", "another")
    torch.testing.assert_close(load_file("killed"), load_file("whole"), atol=0, rtol=0)
    assert read_card(Path("killed")).curve == read_card(Path("whole")).curve


def test_batch_norm_is_measured_afresh_before_a_generator_is_judged():
    torch.manual_seed(0)
    photos = torch.randint(256, (10, 3, 64, 64), dtype=torch.uint8)
    attack, hardware = CGSP(width=4, blocks=1, dropout=0), Hardware.choose("cpu", "fp32")
    task = GeneratorTask(attack, tinted().eval(), 6, photos, (0,), 0.06, hardware)
    Trainer(task, attack.training, 0, hardware).step()
    images, targets = photos[:, :, 4:60, 4:60] / 255, torch.zeros(10, dtype=torch.long)

    def gap():
        in_use = task.network.eval()(images, targets)
        return (in_use - task.network.train()(images, targets)).abs().mean()

    stale = gap()
    task.update_batch_norm(seen=0)
    assert gap() < stale / 5


def test_a_class_that_is_never_learned_is_flagged(cli, train):
    printed = cli(*train("training.budget=8"), "--eps", 1, "--target", 5, "--out", "g")
    assert "class 5 was not learned" in printed.err


@pytest.fixture
def stuck(train):
    """At ε = 1, no photo reaches class 5."""
    settings = "budget=16", "batch=2", "checks=4", "restarts=2"
    return [*train(*(f"training.{setting}" for setting in settings)), "--eps", 1, "--target", 5]


def test_a_stuck_training_starts_again_from_another_seed(cli, stuck):
    printed = cli(*stuck, "--out", "g").err
    assert printed.count("starting again") == 2
    assert re.findall(r"(\d+) images, loss", printed) == ["4", "8", "4", "8", "4", "8", "12", "16"]
    assert read_card(Path("g")).abandoned_at == (8, 8)
    assert not list(Path("cache").glob("*.unfinished"))
    cli(*(str(part).replace("restarts=2", "restarts=0") for part in stuck), "--out", "first")
    assert any(not value.equal(load_file("first")[name]) for name, value in load_file("g").items())


def test_a_resumed_training_does_not_repeat_an_attempt_that_stuck(cli, stuck, monkeypatch):
    step = Trainer.step

    def interrupted(trainer):
        if (trainer.restarts, trainer.seen) == (1, 6):
            raise KeyboardInterrupt
        step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        cli(*stuck, "--out", "resumed", status=130)
    printed = cli(*stuck, "--out", "resumed").err
    assert re.findall(r"(\d+) images, loss", printed) == ["8", "4", "8", "12", "16"]
    cli(*stuck, "--out", "whole", "--cache", "another")
    torch.testing.assert_close(load_file("resumed"), load_file("whole"), atol=0, rtol=0)


def test_attempts_that_stuck_are_reported_and_count_as_training_compute(toy):
    def tflop(restarts):
        options = "--attack", "lfaa", "--train-data", "training", "--eps", 1, "--target", 5
        settings = "--set", "training.width=16", "--set", f"training.restarts={restarts}"
        settings += "--set", "training.budget=96", "--set", "training.warmup=0"
        return toy(*options, *settings, "--size", 224).manifest["rows"][0]["training_tflop"]

    once = tflop(0)
    assert once > 0.01
    assert tflop(2) == pytest.approx(2 * once, abs=0.002)
    assert "took 2 restarts from another seed" in Path("out/report.md").read_text()


@pytest.mark.parametrize(
    ("rates", "expected"), [([], False), ([0], False), ([0, 0], True), ([2, 0, 0], False)]
)
def test_a_training_is_stuck_only_without_any_success_by_halfway(rates, expected):
    curve = [CurvePoint(seen=25 * n, loss=0, success={0: r}) for n, r in enumerate(rates, 1)]
    assert is_stuck(curve, budget=100) is expected


def test_a_surrogate_without_a_gradient_trains_nothing(cli, train):
    printed = cli(
        *train("training.budget=8", surrogate=BLIND), "--target", 2, "--out", "g", status=2
    )
    assert "gradient of zero" in printed.err
    assert not Path("g").exists()


def test_train_overwrites_nothing(cli, train):
    command = [*train("training.budget=8"), "--target", 0, "--out", "g"]
    cli(*command)
    first = Path("g").read_bytes()
    assert "Train" not in cli(*command).err
    assert "g exists" in cli(*command, "--seed", 1, status=2).err
    assert Path("g").read_bytes() == first


def test_a_slash_makes_out_a_folder(cli, train):
    cli(*train("training.budget=8"), "--target", 0, "--out", "made/")
    assert len(list(Path("made").iterdir())) == 1


def test_a_trained_file_becomes_a_row_with_its_own_settings(cli, train, toy):
    settings = "training.budget=8", "training.conditional=false", "lfaa.k=2"
    cli(*train(*settings), "--target", 0, "--target", 4, "--out", "made")
    files = [part for file in Path("made").iterdir() for part in ("--generator", file)]
    run = toy("--attack", "lfaa", *files)
    assert set(run.summary.status) == {"ok"}
    assert "k=2" in run.summary.variant[0]
    assert "photos=20" in run.summary.variant[0]
    assert "--target" in toy("--attack", "lfaa", *files[:2], status=2).err
    assert "ε = 8" in toy("--attack", "lfaa", *files, "--eps", 8, status=2).err
    assert "separate images" in toy("--attack", "lfaa", *files, "--data", "training", status=2).err


@pytest.mark.parametrize(
    ("rates", "patience", "expected"),
    [
        ([0, 0, 0, 0], 2, False),
        ([40, 80, 80, 80.5], 2, True),
        ([40, 80, 80, 82], 2, False),
        ([40, 80, 80, 80], 0, False),
    ],
)
def test_training_stops_only_on_a_high_plateau(rates, patience, expected):
    curve = [CurvePoint(seen=0, loss=0, success={0: rate}) for rate in rates]
    assert levelled_off(curve, patience) is expected


@pytest.mark.parametrize("leak", [0, 0.5])
def test_clipped_pixels_keep_only_gradient_that_leads_back(leak):
    proposal = torch.tensor([0.55, 0.9, 0.9, 0.1, 0.1], requires_grad=True)
    projected = leaky_project(proposal, torch.full((5,), 0.5), 0.1, leak)
    projected.backward(torch.tensor([1.0, 1, -1, 1, -1]))
    assert projected.tolist() == pytest.approx([0.55, 0.6, 0.6, 0.4, 0.4])
    assert proposal.grad.tolist() == [1, leak, 0, 0, -leak]
