from pathlib import Path

import pytest
import torch
from toys import BLIND, SHARPER, SHIFTED, TINTED, sharper, tinted

from benchmark.runner.context import RunContext

BOTH = f"ensemble:{TINTED},{SHARPER}"
OTHERS = """
from toys import *

def third():
    return Tint(70 * TINTS)

def seven_classes():
    return Tint(torch.cat([60 * TINTS, torch.zeros(1, 3)]))

class Detached(Tint):
    def forward(self, images):
        return super().forward(images.detach())

def detached():
    return Detached(50 * TINTS)
"""


def test_its_logits_are_the_mean_of_its_members(tmp_path):
    model = RunContext.create("cpu", "fp32", tmp_path).model(BOTH, 32, 0, {})
    images = torch.rand(2, 3, 32, 32)
    expected = (tinted().eval()(images) + sharper().eval()(images)) / 2
    for classifier in model.load(), model.prepare(32, torch.device("cpu"), torch.float32, True):
        torch.testing.assert_close(classifier(images), expected)


def test_a_member_is_white_box_and_joins_no_mean(toy):
    Path("m.py").write_text(OTHERS)
    victims = "--victim", SHARPER, "--victim", "m.py:third"
    summary = toy("--surrogate", BOTH, *victims).summary
    assert summary.victim.tolist() == [SHARPER, "m.py:third", "mean(m.py:third)"]
    assert summary.white_box.tolist() == [True, False, False]
    assert summary.tasr.tolist() == [100, 100, 100]


def test_a_victim_that_contains_the_surrogate_is_white_box(toy):
    assert toy("--victim", BOTH).summary.white_box.tolist() == [True]


@pytest.mark.parametrize(
    ("member", "advice"),
    [
        ("m.py:seven_classes", "has 7 classes"),
        ("m.py:detached", "no gradient"),
        (SHIFTED, "of the clean images right"),
        (BLIND, "of the clean images right"),
        (TINTED, "two or more different"),
        ("resnet51", "Did you mean"),
    ],
)
def test_one_bad_member_stops_the_run_before_any_attack(toy, member, advice):
    Path("m.py").write_text(OTHERS)
    printed = toy("--surrogate", f"ensemble:{TINTED},{member}", status=2)
    assert advice in printed.err.splitlines()[-1]
    assert "Craft" not in printed.err


@pytest.mark.pretrained
def test_catalogue_members_keep_their_own_sizes_on_the_fast_path(sample, tmp_path):
    context, images = RunContext.create("cpu", "fp32", tmp_path), sample[0][:1] / 255
    members = [context.model(name, 224, 0, {}).load(224) for name in ("resnet18", "inception_v3")]
    model = context.model("ensemble:resnet18,inception_v3", 224, 0, {})
    found = model.prepare(224, torch.device("cpu"), torch.float32, fused=True)(images)
    torch.testing.assert_close(
        found, (members[0](images) + members[1](images)) / 2, atol=1e-3, rtol=0
    )


def test_a_defense_is_refused_as_a_member(toy):
    refused = toy("--surrogate", f"ensemble:jpeg+{TINTED},{SHARPER}", status=2)
    assert "can't be a member of an ensemble" in refused.err
