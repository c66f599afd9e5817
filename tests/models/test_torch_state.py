"""Settings of the whole process, which the API must leave as it found them."""

import gc
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmark.models.fast import graphs

CALLER = """
import ctypes, torch
from toys import tinted

backends = torch.backends
flags = backends, backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul
torch.backends.fp32_precision = "tf32"
torch.backends.mkldnn.matmul.fp32_precision = "bf16"
torch.set_default_dtype(torch.float64)
before = [flag.fp32_precision for flag in flags]
ctypes.CDLL.mallopt = lambda *_: exit("The allocator was changed.")

from benchmark import api

with torch.inference_mode(), torch.autocast("cpu"):
    crafted = api.craft(torch.full((2, 3, 32, 32), 0.5), 4, "mi-fgsm", tinted())
    assert api.score(crafted, 4, tinted()).tasr.item() == 100
assert [flag.fp32_precision for flag in flags] == before
assert torch.get_default_dtype() == torch.float64
"""


def test_the_api_works_under_the_callers_settings_and_restores_them():
    root = Path(__file__).parents[2]
    script = f"import sys; sys.path += [{str(root / 'tests/support')!r}]{CALLER}"
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_graph_is_collected_during_a_capture_and_a_failed_one_drops_its_pool(monkeypatch):
    pools, captures = iter("ab"), []

    def capture(forward, sample, pool):
        captures.append((pool, gc.isenabled()))
        if len(captures) == 1:
            raise torch.OutOfMemoryError
        return forward

    monkeypatch.setattr(graphs, "CALLS_BEFORE_CAPTURE", 1)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", lambda: next(pools))
    monkeypatch.setattr(torch.cuda, "make_graphed_callables", capture)
    graphs.replay_as_graphs(network := torch.nn.ReLU())
    with pytest.raises(torch.OutOfMemoryError):
        network(torch.ones(4, requires_grad=True))
    for count in 2, 1:
        network(torch.ones(count, requires_grad=True))
    assert captures == [("a", False), ("b", False), ("b", False)]
    assert gc.isenabled()
