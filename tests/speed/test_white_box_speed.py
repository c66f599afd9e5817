"""APGD on ResNet-50 beside pyautoattack's. Ours stops early on an image that it fools."""

import pytest
import torch
from contest import DEVICE, IMAGES, sample
from pyautoattack.autopgd_base import APGDAttack

from baselines.white_box.apgd import APGD
from benchmark.attack.interface import Batch
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model

STEPS = 20


def contender(who, eps):
    pixels, labels, _ = sample()
    images, plain = pixels / 255, find_model("resnet50").load().to(DEVICE)
    hardware = Hardware.choose(precision="fp32" if who == "ours-fp32" else "auto")

    def judge(crafted):
        return (plain(crafted).argmax(1) == labels).sum().item()

    if who == "pyautoattack":
        peer = APGDAttack(plain, STEPS, eps=eps / 255, seed=0, device=DEVICE)
        return lambda: peer.perturb(images, labels), judge
    fast = find_model("resnet50").prepare(None, hardware.device, hardware.dtype, True)

    def work():
        torch.manual_seed(0)
        return APGD(steps=STEPS).craft(fast, Batch(images, labels, labels, eps / 255))

    return work, judge


@pytest.mark.parametrize("who", ["pyautoattack", "ours", "ours-fp32"])
@pytest.mark.parametrize("eps", [0, 1], ids=["no image falls", "most images fall"])
def test_apgd(race, peers_result, eps, who):
    robust = race(f"APGD at ε = {eps}", who, contender, who, eps)
    assert robust < IMAGES / 2 if eps else robust > IMAGES / 2
    if who != "pyautoattack":
        assert robust == pytest.approx(peers_result(contender, "pyautoattack", eps), abs=1)
