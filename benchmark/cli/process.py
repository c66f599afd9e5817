"""Tuning the whole process. It can't be undone, so only the command does it, and never the API."""

import ctypes
import os
import platform

TRIM_THRESHOLD, MMAP_MAX = -1, -4


def tune_process() -> None:
    """Call this before PyTorch is imported."""
    _keep_freed_memory()
    _let_idle_threads_sleep()


def _keep_freed_memory() -> None:
    """Stop glibc from returning freed memory, which costs page faults in every step."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 2**31 - 1)
        ctypes.CDLL(None).mallopt(MMAP_MAX, 0)


def _let_idle_threads_sleep() -> None:
    """On a busy machine, a thread that spins takes the core from the one that it waits for."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "passive"
        # GNU's OpenMP can first spin briefly, which saves a wake-up between most layers.
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
