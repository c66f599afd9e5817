"""The share of each iterative attack's time that is spent outside the surrogate, on a CPU.

Some attacks work inside the surrogate's layers, so a timer around it would miss that work. Instead,
this compares the share that convolutions have of an attack with their share of plain passes.
Both parts of a share come from the same passes, so a change in the machine's speed cancels out.
"""

import time

import pytest
import torch
from contest import sample

from benchmark.attack.budget import craft
from benchmark.cli.process import tune_process
from benchmark.experiments.attack_lookup import attack_class
from benchmark.experiments.files import attack_references
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model
from benchmark.runner.resolved_model import ResolvedModel

# About five passes each. FTM perturbs a layer only once it has picked it, so it gets more.
ATTACKS = {
    "rdi": {"steps": 5},
    "si-rdi": {"steps": 1},
    "admix-rdi": {"steps": 2},
    "vt-rdi": {"steps": 1},
    "logit-margin": {"steps": 5},
    "su": {"steps": 3},
    "ftm": {"steps": 30},
    "everywhere": {"steps": 1, "cells": 4},
    "everywhere-cfm": {"steps": 1},
    "rapa": {"steps": 1},
    "ni-fgsm": {"steps": 5},
    "vmi-fgsm": {"steps": 1, "neighbours": 4},
    "sim": {"steps": 1},
    "admix": {"steps": 1, "partners": 1},
    "sia": {"steps": 1, "copies": 5},
    "bsr": {"steps": 1, "copies": 5},
    "decowa": {"steps": 1, "copies": 3},
}


def convolutions_share(work):
    with torch.profiler.profile(record_shapes=True) as profile:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
    # An attack's own blur takes three channels, as only the surrogate's first layer does.
    events = [event for event in profile.events() if "convolution" in event.name]
    deep = [event for event in events if event.input_shapes and event.input_shapes[0][1:2] != [3]]
    return sum(event.self_cpu_time_total for event in deep) / 1e6 / seconds


@pytest.mark.parametrize("name", ATTACKS)
def test_time_outside_the_surrogate(benchmark, note, name):
    tune_process()
    attack = attack_class(attack_references()[name])(**ATTACKS[name])
    resolved = ResolvedModel(find_model("resnet50"), "", 224, resize=True, seed=0)
    model = resolved.surrogate(Hardware.choose("cpu"), attack)
    pixels, labels, targets = (part[:8].cpu() for part in sample())

    def plain_passes():
        for _ in range(2):
            images = (pixels / 255).requires_grad_()
            torch.autograd.grad(model(images).sum(), images)

    plain_passes()
    plain = convolutions_share(plain_passes)
    benchmark.group = "Outside the surrogate"
    work = [lambda: craft(attack, model, pixels, labels, targets, 16)]
    attacking = benchmark.pedantic(convolutions_share, work)
    assert 0 < attacking < 1
    note(f"{attack.title} spends {1 - attacking / plain:.0%} of its time outside the surrogate")
