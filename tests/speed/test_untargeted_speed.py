"""Untargeted attacks that take several gradients a step, on ResNet-50, beside torchattacks."""

from functools import partial

import pytest
import torch
import torchattacks
from contest import DEVICE, IMAGES, sample

from baselines.iterative.ni_fgsm import NIFGSM
from baselines.iterative.sim import SIM
from baselines.iterative.vmi_fgsm import VMIFGSM
from benchmark.attack.budget import craft
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model

# About ten passes each. The peer's SI has NI's look-ahead too, which takes no time.
ATTACKS = {
    "NI": (NIFGSM(), partial(torchattacks.NIFGSM, steps=10)),
    "SI": (SIM(steps=2), partial(torchattacks.SINIFGSM, steps=2)),
    "VMI": (VMIFGSM(steps=2, neighbours=4), partial(torchattacks.VMIFGSM, steps=2, N=4)),
}


def contender(name, who):
    (pixels, labels, _), (ours, theirs) = sample(), ATTACKS[name]
    plain = find_model("resnet50").load().to(DEVICE)
    if who == "ours":
        hardware = Hardware.choose()
        fast = find_model("resnet50").prepare(None, hardware.device, hardware.dtype, True)

    def work():
        torch.manual_seed(0)
        if who == "ours":
            return craft(ours, fast, pixels, labels, None, 16) / 255
        return theirs(plain, eps=16 / 255, alpha=1.6 / 255, decay=1)(pixels / 255, labels)

    return work, lambda images: (plain(images).argmax(1) != labels).sum().item()


@pytest.mark.parametrize("who", ["torchattacks", "ours"])
@pytest.mark.parametrize("name", ATTACKS)
def test_untargeted(race, peers_result, name, who):
    found = race(f"Untargeted {name}", who, contender, name, who)
    assert found >= IMAGES / 2
    if who == "ours":
        assert found == pytest.approx(peers_result(contender, name, "torchattacks"), abs=IMAGES / 5)
