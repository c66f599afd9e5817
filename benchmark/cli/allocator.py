"""Tuning glibc's allocator. It can't be undone, so only the command does it, and never the API."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory, which costs page faults in every step."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 2**31 - 1)
        ctypes.CDLL(None).mallopt(MMAP_MAX, 0)
