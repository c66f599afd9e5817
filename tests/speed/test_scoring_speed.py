"""The victims of Table 2 that we can download, and the newer ones, beside plain fp32 timm."""

import pytest
import torch
from contest import DEVICE, sample

from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model

VICTIMS = ["resnet50", "densenet121", "inception_v3", "inception_v4", "inception_resnet_v2"]
VICTIMS += ["convnext_t", "vit_b16", "swin_t"]


def contender(victim, who):
    images, model = sample()[0] / 255, find_model(victim)
    if who == "ours":
        classifier = model.prepare(224, Hardware.choose().device, torch.float32, fused=True)
    else:
        torch.backends.cudnn.allow_tf32 = False  # Or it wouldn't be fp32.
        classifier = model.load(224).to(DEVICE)
    return torch.no_grad()(lambda: classifier(images)), lambda logits: logits.argmax(1).tolist()


@pytest.mark.parametrize("who", ["timm", "ours"])
@pytest.mark.parametrize("victim", VICTIMS)
def test_scoring(race, peers_result, victim, who):
    found = race(f"Scoring on {victim}", who, contender, victim, who)
    assert (torch.tensor(found) == sample()[1].cpu()).float().mean() >= 0.7
    if who == "ours":
        assert found == peers_result(contender, victim, "timm")
