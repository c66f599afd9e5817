"""Several processes on one cache: torchrun's ranks, and runs that know nothing of each other."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from toys import write_photos

from benchmark.errors import BenchmarkError
from benchmark.runner.batching import Batcher

SLOW = """
import os, time
from pathlib import Path

def attack(model, images, targets, eps):
    with open(f"crafted-by-{os.getpid()}", "a") as log:
        log.write("x" * len(images))
    deadline = time.monotonic() + 60
    while Path("hold").exists() or len(list(Path().glob("crafted-by-*"))) < 2:
        assert time.monotonic() < deadline, "no other process took a shard"
        time.sleep(0.01)
    return (images + eps * (2 * images.clone().uniform_() - 1)).clamp(0, 1)
"""
RUN = ["-m", "benchmark", "run", "--experiment", "toy.toml", "--attack", "slow.py:attack"]
RUN += ["--images", "96"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]


@pytest.fixture
def alone(toy, monkeypatch):
    """The predictions of a single process."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write_photos(Path("photos"), 96)
    Path("slow.py").write_text(SLOW)
    Path("crafted-by-0").touch()
    toy("--attack", "slow.py:attack", "--images", 96, "--cache", "alone", "--device", "cpu")
    forget()
    return Path("out/predictions.csv").read_text()


def crafted():
    return {int(log.name.split("-")[-1]): log.stat().st_size for log in Path().glob("crafted-by-*")}


def forget():
    for log in Path().glob("crafted-by-*"):
        log.unlink()


def test_two_ranks_share_the_work_and_finish_it_after_one_is_killed(alone):
    command = [*TORCHRUN, "--local-addr", "127.0.0.1", *RUN, "--out", "ranks"]
    Path("hold").touch()
    with subprocess.Popen(command) as job:
        while len(crafted()) < 2 and job.poll() is None:
            time.sleep(0.01)
        os.kill(max(crafted()), signal.SIGKILL)
    assert job.returncode != 0
    assert not Path("ranks").exists()

    forget()
    Path("hold").unlink()
    subprocess.run(command, check=True)
    assert len(crafted()) == 2
    assert sum(crafted().values()) == 80
    assert Path("ranks/predictions.csv").read_text() == alone


def test_two_unrelated_runs_share_a_cache_and_repeat_nothing(alone):
    jobs = [subprocess.Popen([sys.executable, *RUN, "--out", out]) for out in "ab"]
    assert [job.wait() for job in jobs] == [0, 0]
    assert sum(crafted().values()) == 80
    assert Path("a/predictions.csv").read_text() == Path("b/predictions.csv").read_text() == alone


def room_for(most):
    def work(rows):
        if rows.stop - rows.start > most:
            raise torch.OutOfMemoryError
        return list(range(rows.start, rows.stop))

    return work


def test_a_batch_halves_until_it_fits_and_loses_no_row():
    batcher = Batcher(20)
    assert [row for rows in batcher.map(room_for(6), 18) for row in rows] == list(range(18))
    assert batcher.size == 4


@pytest.mark.parametrize(("most", "group"), [(0, None), (10, 20)])
def test_a_group_or_a_single_image_is_never_cut(most, group):
    with pytest.raises(BenchmarkError, match="no room"):
        list(Batcher(20).map(room_for(most), 20, group))
