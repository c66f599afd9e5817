"""Errors that the user can fix. Each message is one line, and says how."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class BenchmarkError(Exception):
    """A name, path, value or file that can't be used."""


class Unavailable(BenchmarkError):
    """Weights are missing. The cells that need them stay empty, and the run goes on."""


class Damaged(BenchmarkError):
    """A file that this program wrote was truncated or changed."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Delete it, and run again.")


def is_out_of_memory(error: BaseException | None) -> bool:
    """Return whether `error`, or what caused it, is a failed allocation on the CPU or a GPU."""
    if error is None:
        return False
    # On a CPU, PyTorch raises a plain RuntimeError.
    on_cpu = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    # By name, since this module must not import torch.
    on_gpu = type(error).__name__ == "OutOfMemoryError"
    return on_cpu or on_gpu or isinstance(error, MemoryError) or is_out_of_memory(error.__cause__)


def unknown(kind: str, name: str, known: Iterable[str], otherwise: str = "") -> BenchmarkError:
    """Return the error for a name that isn't among `known`, suggesting a similar one."""
    known = list(known)
    nearest = get_close_matches(name.lower(), known, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    choices = f"Choose from {', '.join(known)}{otherwise}." if known else "There are none."
    return BenchmarkError(f"Unknown {kind} '{name}'. {guess}{choices}")
