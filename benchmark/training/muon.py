"""The Muon optimiser, with the settings that this project's recipes share."""

from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from timm.optim.muon import Muon, zeropower_via_newtonschulz
from torch import nn

from benchmark.models.hardware import has_bf16


class Fp32Muon(Muon):
    """timm orthogonalises in bf16, and has no option for it. With AVX2 that is 15 times slower."""

    def step(self, closure: Any = None) -> Any:
        in_fp32 = partial(zeropower_via_newtonschulz, dtype=torch.float32)
        with patch("timm.optim.muon.zeropower_via_newtonschulz", in_fp32):
            return super().step(closure)  # type: ignore[no-untyped-call]


def muon(network: nn.Module, lr: float) -> torch.optim.Optimizer:
    """timm's Muon uses Adam for biases, norms and a three-channel last layer."""
    kind = Muon if has_bf16(next(network.parameters()).device) else Fp32Muon
    return kind(
        network.parameters(),
        lr,
        momentum=0.9,
        nesterov=True,
        adjust_lr_fn="original",
        normalize_spatial=False,
        fallback_lr_scale=0.075,
        betas=(0.9, 0.999),
    )
