import pytest
import torch
from torch import nn

from benchmark.training.muon import muon


def update(monkeypatch, native):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    layer = nn.Linear(16, 16, bias=False)
    nn.init.zeros_(layer.weight)
    layer.weight.grad = torch.randn(16, 16, generator=torch.Generator().manual_seed(0))
    muon(layer, lr=1).step()
    return layer.weight.detach()


@pytest.mark.parametrize("native", [True, False])
def test_muon_computes_in_bf16_only_where_that_is_native(monkeypatch, native):
    weight = update(monkeypatch, native)
    assert weight.equal(weight.bfloat16().float()) == native


def test_both_precisions_take_the_same_step(monkeypatch):
    in_bf16, in_fp32 = (update(monkeypatch, native).flatten() for native in (True, False))
    assert torch.cosine_similarity(in_bf16, in_fp32, dim=0) > 0.99
