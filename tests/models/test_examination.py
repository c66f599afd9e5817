"""Users' models that aren't what a benchmark assumes: each gives the right figure, or a stop."""

from pathlib import Path

import pytest
import torch
from PIL import Image
from toys import SHARPER, TINTS, tinted, write_photos

from benchmark import api
from benchmark.errors import BenchmarkError

WRAPPER = """
import random
import numpy as np
from toys import *

class Wrapper(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = {net}

    def forward(self, x):
        return {forward}

def model():
    return Wrapper()
"""
MINE = "mine.py:model"
AS_VICTIM, AS_BOTH = ("--victim", MINE), ("--surrogate", MINE, "--victim", MINE)


def write_model(forward, net="tinted()"):
    Path("mine.py").write_text(WRAPPER.format(net=net, forward=forward))


@pytest.mark.parametrize(
    "forward",
    [
        "self.net(x).softmax(1)",
        "nn.LogSoftmax(1)(self.net(x))",
        "100 * torch.softmax(self.net(x), -1)",
        "self.net(x).sigmoid()",
        "(e := self.net(x).exp()) / e.sum(1, keepdim=True)",
    ],
)
def test_probabilities_attack_and_score_as_logits_do(toy, forward):
    options = "--attack", "logits@steps=6", "--precision", "fp32"
    # With no weight of zero, rounding errors decide no gradient's sign.
    net = "Tint(60 * TINTS + 9 * TINTS.roll(1, 1) + 4 * TINTS.roll(2, 1))"
    write_model("self.net(x)", net)
    expected = toy(*AS_BOTH, *options).records
    write_model(forward, net)
    found = toy(*AS_BOTH, *options).records
    assert found.prediction.equals(expected.prediction)
    assert found.margin.tolist() == pytest.approx(expected.margin.tolist(), abs=0.02)


@pytest.mark.parametrize("roles", [AS_VICTIM, ("--surrogate", MINE)], ids=["victim", "surrogate"])
@pytest.mark.parametrize(
    ("forward", "named"),
    [
        ("self.net(x)[:, 0]", "one output"),
        ("self.net(x)[:, :1].sigmoid()", "one output"),
        ("self.net(x) / 0", "NaN or infinity"),
        ("self.net(x).softmax(0)", "other images in its batch"),
        ("self.net(x) + torch.tensor(np.random.default_rng().random(6))", "under the same seed"),
        ("self.net(x).tanh() + 9 * torch.eye(6)[2]", "commonest label"),
        ("self.net(x)[:, [1, 0, 2, 4, 3, 5]]", "another order"),
        ("self.net(x / 255)", "[0, 255]"),
        ("self.net(x.flip(1))", "order"),
    ],
)
def test_a_model_that_cannot_be_scored_stops_the_run(toy, roles, forward, named):
    write_photos(Path("photos"), 36)
    write_model(forward)
    printed = toy(*roles, status=2).err
    assert named in printed
    assert "Craft" not in printed


def test_a_constant_victim_is_refused_without_labels_too(toy):
    Path("photos/labels.csv").unlink()
    write_model("0 * self.net(x) + torch.arange(6)")
    assert "is constant" in toy(*AS_VICTIM, status=2).err


def test_clean_accuracy_counts_the_images_that_show_the_target(toy):
    write_model("self.net(x) - 100 * torch.eye(6)[0]")
    (clean,) = toy(*AS_VICTIM, "--target", 0).summary.clean_acc.unique()
    assert clean == pytest.approx(100 * 10 / 12, abs=0.01)


def test_numbered_folders_that_were_sorted_as_text(toy):
    """Twelve grey levels, and a model that learned them in ImageFolder's order."""
    for level in range(12):
        (folder := Path("levels", str(level))).mkdir(parents=True)
        for name in "ab":
            Image.new("L", (80, 80), 20 * level + (name == "b")).save(folder / f"{name}.png")
    order = sorted(range(12), key=str)
    write_model(f"-(255 * x.mean((1, 2, 3))[:, None] - 20 * torch.tensor({order})).square() / 900")
    assert "sorted as text" in toy(*AS_BOTH, "--data", "levels", status=2).err
    Path("order.txt").write_text("\n".join(map(str, order)))
    run = toy(*AS_BOTH, "--data", "levels", "--classes", "order.txt")
    assert set(run.summary.clean_acc) == {100}


@pytest.mark.parametrize("noise", ["torch.rand(6)", "random.random() * torch.arange(6) / 6"])
def test_a_random_model_is_seeded_and_says_so(toy, noise):
    write_model(f"self.net(x) + 0.2 * {noise}")
    first, again = (toy(*AS_VICTIM, "--cache", name) for name in ("one", "two"))
    assert first.records.equals(again.records)
    assert not first.records.clean_margin.equals(toy(*AS_VICTIM, "--seed", 1).records.clean_margin)
    assert "random" in first.summary.variant[0]


@pytest.mark.parametrize(
    "forward", ["self.net(x).detach()", "self.net(torch.from_numpy(x.numpy()))"]
)
def test_a_surrogate_without_a_gradient_is_refused_and_can_be_a_victim(toy, forward):
    write_model(forward)
    assert "has no gradient" in toy(*AS_BOTH, status=2).err
    assert set(toy(*AS_VICTIM).summary.tasr) == {100}


def test_a_zero_gradient_gives_no_score(toy):
    write_model("self.net((255 * x).floor() / 255)")
    summary = toy(*AS_BOTH).summary
    assert set(summary.status) == {"unavailable"}
    assert summary.tasr.isna().all()


@pytest.mark.parametrize(
    ("net", "forward"),
    [
        ("tinted().half()", "self.net(x)"),
        ("tinted().bfloat16()", "self.net(x)"),
        ("tinted().double()", "self.net(x.double())"),
    ],
)
def test_a_model_in_another_precision_works(toy, net, forward):
    write_model(forward, net)
    assert set(toy(*AS_BOTH).summary.tasr) == {100}


@pytest.mark.parametrize(
    ("net", "is_white_box"),
    [
        ("nn.ModuleList([sharper(), tinted()])", True),
        ("nn.ModuleList([sharper(), tinted().half().float()])", True),
        ("nn.ModuleList([sharper(), Tint(70 * TINTS)])", False),
    ],
)
def test_a_model_that_holds_the_surrogates_weights_is_white_box(toy, net, is_white_box):
    write_model("sum(member(x) for member in self.net)", net)
    summary = toy(*AS_VICTIM, "--victim", SHARPER).summary
    assert summary.query("victim == @MINE").white_box.tolist() == [is_white_box]


def test_the_api_examines_models_too():
    images = (0.5 + 3 / 255 * TINTS)[:, :, None, None].expand(-1, -1, 32, 32)
    probabilities = torch.nn.Sequential(tinted(), torch.nn.Softmax(1))
    crafted = (api.craft(images, 0, "logits@steps=4", m) for m in (tinted(), probabilities))
    assert torch.equal(*crafted)
    with pytest.raises(BenchmarkError, match="one output"):
        api.score(images, 0, torch.nn.Sequential(tinted(), torch.nn.Linear(6, 1)))
    rounded = torch.nn.Sequential(torch.nn.Threshold(2, 0.5), tinted())
    with pytest.raises(BenchmarkError, match="gradient of zero"):
        api.craft(images, 0, "mi-fgsm", rounded)
