"""Tuning glibc's allocator. It can't be undone, so only the command does it, and never the API."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and the next step faults its pages back in."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(TRIM_THRESHOLD, 2**31 - 1)
        ctypes.CDLL(None).mallopt(MMAP_MAX, 0)
