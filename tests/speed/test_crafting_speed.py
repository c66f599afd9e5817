"""Ten steps of each attack, beside torchattacks."""

import pytest
import torch
import torchattacks
from contest import DEVICE, IMAGES, sample

from baselines.iterative.loop import IterativeAttack
from benchmark.attack.budget import craft
from benchmark.models.hardware import Hardware, has_bf16
from benchmark.models.lookup import find_model
from benchmark.runner.output.compute_cost import teraflop

PEERS = {"MI-FGSM": torchattacks.MIFGSM, "DIM": torchattacks.DIFGSM, "TIM": torchattacks.TIFGSM}


class Autocast(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model.to(memory_format=torch.channels_last)
        self.model.layout = torch.channels_last

    def forward(self, images):
        with torch.autocast(DEVICE.type, torch.bfloat16):
            return self.model(images)


def peer_attack(name, model):
    attack = PEERS[name](model, eps=16 / 255, alpha=1.6 / 255, steps=10, decay=1)
    attack.set_mode_targeted_by_label(quiet=True)
    return attack


def contender(name, surrogate, who):
    pixels, labels, targets = sample()
    plain = find_model(surrogate).load().to(DEVICE)
    peer = peer_attack(name, Autocast(plain).eval() if who == "autocast" else plain)

    class WithThePeersTransform(IterativeAttack):
        def transform(self, images):
            return images if name == "MI-FGSM" else peer.input_diversity(images)

    if who.startswith("ours"):
        hardware = Hardware.choose(precision="fp32" if who == "ours-fp32" else "auto")
        fast = find_model(surrogate).prepare(None, hardware.device, hardware.dtype, True)
        ours = WithThePeersTransform(kernel=15 if name == "TIM" else 1)

    def work():
        torch.manual_seed(0)
        if who.startswith("ours"):
            return craft(ours, fast, pixels, labels, targets, 16) / 255
        return peer(pixels / 255, targets)

    return work, lambda images: (plain(images).argmax(1) == targets).sum().item()


@pytest.mark.parametrize("who", ["torchattacks", "ours", "autocast", "ours-fp32"])
@pytest.mark.parametrize("surrogate", ["resnet50", "densenet121"])
@pytest.mark.parametrize("name", PEERS)
def test_ten_steps(race, peers_result, name, surrogate, who):
    if who in ("ours", "autocast") and not has_bf16(DEVICE):
        pytest.skip("no bf16")
    found = race(f"{name} on {surrogate}", who, contender, name, surrogate, who)
    assert found >= IMAGES / 2
    if who != "torchattacks":
        expected = peers_result(contender, name, surrogate, "torchattacks")
        assert found == pytest.approx(expected, abs=IMAGES / 5)


@pytest.mark.parametrize("precision", ["fp32", "bf16"] if has_bf16(DEVICE) else ["fp32"])
@pytest.mark.parametrize("surrogate", ["resnet50", "densenet121"])
def test_the_machines_limit(benchmark, note, surrogate, precision):
    """The time of a step's convolutions, done directly at the speed of a large matrix product."""
    hardware, side, model = Hardware.choose(precision=precision), 4096, find_model(surrogate).load()
    ones = torch.ones(side, side, dtype=hardware.dtype, device=hardware.device)
    benchmark.group = f"A matrix product in {hardware.precision}"
    assert benchmark.pedantic(lambda: (ones @ ones)[0, 0].item(), rounds=10) == side
    speed = 2 * side**3 / benchmark.stats.stats.min
    floor = 2e12 * teraflop(lambda: model(torch.zeros(1, 3, 224, 224))) / speed
    note(f"At {speed / 1e9:.0f} GFLOP/s, {surrogate}'s arithmetic takes {floor * 1e3:.1f} ms")
