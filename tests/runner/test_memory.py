"""Running out of memory on a CPU: an allocation that no machine can make really fails."""

from pathlib import Path

import pytest
import torch

from benchmark.runner.batching import Batcher

GREEDY = """
import torch, toys
from pathlib import Path

class Greedy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = toys.tinted()

    def forward(self, images):
        if images.requires_grad and Path("busy").exists():
            torch.empty(2**60, dtype=torch.uint8)
        return self.model(images)
"""


def exhaust_memory(*_, **__):
    torch.empty(2**60, dtype=torch.uint8)


def test_a_batch_halves_on_a_cpu_too():
    def work(rows):
        return exhaust_memory() if rows.stop - rows.start > 5 else rows.stop

    assert list(Batcher(10).map(work, 12)) == [5, 10, 12]


def test_it_is_never_taken_for_a_missing_gradient(toy):
    Path("greedy.py").write_text(GREEDY)
    Path("busy").touch()
    assert "Out of memory" in toy("--surrogate", "greedy.py:Greedy", status=2).err
    Path("busy").unlink()
    assert set(toy("--surrogate", "greedy.py:Greedy").summary.status) == {"ok"}


@pytest.mark.parametrize(
    "where",
    ["benchmark.runner.units.scoring.classify", "benchmark.api.job.record"],
)
def test_it_gets_one_line_and_finished_work_is_kept(toy, monkeypatch, where):
    toy("--attack", "dim")
    with monkeypatch.context() as patch:
        patch.setattr(where, exhaust_memory)
        printed = toy("--attack", "dim", "--attack", "tim", status=2).err
    assert printed.splitlines()[-1].startswith("Error: Out of memory")
    assert "Craft" not in toy("--attack", "dim", "--attack", "tim").err
