"""One step of the full-width LFAA generator, beside the same function in plain fp32 PyTorch."""

import pytest
import torch
import torch.nn.functional as F
from contest import DEVICE, ROUNDS, STEPS, sample
from plain import PlainGenerator, blur

from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model
from benchmark.training.generator_task import GeneratorTask
from benchmark.training.trainer import Trainer
from lfaa.attack import LFAA

BATCH, EPS = 16 if DEVICE.type == "cuda" else 8, 16 / 255


def repeated(step):
    return lambda: [step() for _ in range(STEPS)]


def ours():
    hardware = Hardware.choose()
    surrogate = find_model("resnet50").prepare(None, hardware.device, hardware.dtype, True)
    photos = F.pad(sample()[0].cpu(), [16] * 4)
    attack = LFAA(batch=BATCH)
    with hardware.seeded(0):
        task = GeneratorTask(attack, surrogate, 1000, photos, (62,), EPS, hardware)
    trainer = Trainer(task, attack.training, 0, hardware, graphed=DEVICE.type == "cuda")
    step = hardware.nondeterministic()(trainer.step)
    return repeated(step), lambda _: (trainer.losses[0] / trainer.losses[1]).item()


def plain():
    surrogate, generator = find_model("resnet50").load().to(DEVICE), PlainGenerator().to(DEVICE)
    optimiser = torch.optim.Adam(generator.parameters(), 5e-4, betas=(0.5, 0.999))
    photos, targets = sample()[0] / 255, torch.full((BATCH,), 62, device=DEVICE)
    seen = []

    def step():
        images = photos[torch.randint(len(photos) // 5, len(photos), (BATCH,), device=DEVICE)]
        pattern = 2 * EPS * blur(generator(images, targets), 3, 1, "constant")
        proposal = pattern + blur(images, 17, 4, "reflect")
        logits = surrogate(proposal.clamp(images - EPS, images + EPS).clamp(0, 1))
        loss = F.cross_entropy(logits, targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        seen.append(loss.detach())

    return repeated(step), lambda _: torch.stack(seen).mean().item()


@pytest.mark.parametrize("prepare", [plain, ours])
def test_a_training_step(race, peers_result, prepare):
    loss = race("A training step", prepare.__name__, prepare)
    assert 0 < loss < 30
    if prepare is ours:
        assert loss == pytest.approx(peers_result(plain, laps=1 + ROUNDS), rel=0.3)
