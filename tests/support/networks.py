"""Real architectures with made-up weights."""

import timm
import torch
from torch import nn


def made_up(architecture, **options):
    """The real architecture, with batch norms that do something."""
    torch.manual_seed(0)
    network = timm.create_model(architecture, **options)
    for norm in (module for module in network.modules() if isinstance(module, nn.BatchNorm2d)):
        for tensor in (norm.weight, norm.running_var):
            nn.init.uniform_(tensor, 0.5, 1.5)
        nn.init.normal_(norm.running_mean, std=0.1)
    return network


def gradient(model, images):
    images = images.clone().requires_grad_()
    return torch.autograd.grad(model(images)[:, 0].sum(), images)[0].flatten()
