"""The speed suite, run by `tox -e bench`. Nothing in it asserts a time."""

import multiprocessing
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import geometric_mean

import contest
import pytest

from benchmark.cli.process import tune_process

medians, notes, results = defaultdict(dict), [], {}


@pytest.fixture(scope="session")
def processes():
    """The command tunes its allocator and cuDNN, so the peers get a process of their own."""
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, tune_process) as ours,
        ProcessPoolExecutor(1, spawn) as theirs,
    ):
        yield ours, theirs


@pytest.fixture
def race(benchmark, processes):
    """Times the work that `prepare(*arguments)` returns, and gives its last result."""

    def run(group, contender, prepare, *arguments):
        process = processes[not contender.startswith("ours")]
        process.submit(contest.enter, prepare, *arguments).result()
        benchmark.group = group
        benchmark.pedantic(lambda: process.submit(contest.lap).result(), rounds=contest.ROUNDS)
        medians[group][contender] = benchmark.stats.stats.median
        results[prepare, *arguments] = process.submit(contest.result).result()
        return results[prepare, *arguments]

    return run


@pytest.fixture(scope="session")
def peers_result(processes):
    """What a peer's work gives after some laps, whether or not the peer is among those timed."""

    @cache
    def run(prepare, *arguments, laps=1):
        if laps == 1 and (prepare, *arguments) in results:
            return results[prepare, *arguments]
        processes[1].submit(contest.enter, prepare, *arguments).result()
        for _ in range(laps - 1):
            processes[1].submit(contest.lap).result()
        return processes[1].submit(contest.result).result()

    return run


@pytest.fixture
def python(benchmark, tmp_path, monkeypatch):
    """Times Python in a process of its own, in an empty folder and with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHMARK_CACHE", "units")

    def run(group, *arguments, rounds=1):
        benchmark.group = group
        line, options = [sys.executable, *arguments], {"capture_output": True, "text": True}
        process = benchmark.pedantic(subprocess.run, [line], options, rounds=rounds)
        assert process.returncode == 0, process.stderr
        return process

    return run


@pytest.fixture
def note():
    return notes.append


def pytest_terminal_summary(terminalreporter):
    if medians:
        terminalreporter.section("the peer's median time over ours")
    for group, times in medians.items():
        ratios = (
            f"{peer} / {ours} = {times[peer] / times[ours]:.2f}"
            for ours in times
            for peer in times
            if ours.startswith("ours") and not peer.startswith("ours")
        )
        terminalreporter.line(f"{group}: {', '.join(ratios)}")
    for ours in ("ours", "ours-fp32"):
        rows = [times for times in medians.values() if {"torchattacks", ours} <= times.keys()]
        if ratios := [times["torchattacks"] / times[ours] for times in rows]:
            mean = geometric_mean(ratios)
            terminalreporter.line(f"torchattacks / {ours}, over {len(rows)} rows: {mean:.2f}")
    for line in notes:
        terminalreporter.line(line)
