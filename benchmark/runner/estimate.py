"""How long units would take here, without downloading anything."""

import time

import timm
import torch

from benchmark.models.classifier import Classifier
from benchmark.models.fast.tuning import tuned
from benchmark.models.hardware import Hardware


def seconds_per_cost(hardware: Hardware) -> float:
    """Time one gradient through ResNet-50. Random weights do, so nothing is downloaded."""
    model = tuned(Classifier(timm.create_model("resnet50")), hardware.device, hardware.dtype)
    images = torch.rand(hardware.batch, 3, 224, 224, device=hardware.device, requires_grad=True)

    def timed() -> float:
        started = time.perf_counter()
        torch.autograd.grad(model(images).sum(), images)[0].cpu()
        return time.perf_counter() - started

    return min(timed() for _ in range(3)) / len(images)
