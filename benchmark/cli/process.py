"""Tuning the whole process. It can't be undone, so only the command does it, and never the API."""

import ctypes
import os
import platform
import sys

import psutil

TRIM_THRESHOLD, MMAP_MAX = -1, -4


def tune_process() -> None:
    """Call this before PyTorch is imported."""
    _keep_freed_memory()
    # OpenMP's threads spin between layers. That is fastest if they have the cores to themselves.
    # If not, a thread that spins takes the core from the one that it is waiting for.
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ and _is_busy():
        os.environ["OMP_WAIT_POLICY"] = "passive"


def _keep_freed_memory() -> None:
    """Stop glibc from returning freed memory, which costs page faults in every step."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 2**31 - 1)
        ctypes.CDLL(None).mallopt(MMAP_MAX, 0)


def _is_busy() -> bool:
    """Return whether other processes are using at least half a core."""
    return sum(psutil.cpu_percent(interval=0.05, percpu=True)) >= 50
