"""PyTorch's process-wide settings. The API restores the caller's after each call."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch.backends import cuda, cudnn, mkldnn

MATMUL_AND_CPU_FLAGS: tuple[Any, ...] = cuda.matmul, mkldnn.conv, mkldnn.matmul  # type: ignore[attr-defined]
PRECISION_FLAGS: tuple[Any, ...] = cudnn.conv, cudnn.rnn, *MATMUL_AND_CPU_FLAGS  # type: ignore[attr-defined]
"""Each has an `fp32_precision`, with which its kernels may round fp32 to TF32 or bf16."""


def use_true_fp32(device: torch.device) -> None:
    """Turn off TF32 and bf16 rounding in fp32 kernels, and make cuDNN deterministic."""
    # PyTorch has older flags (`allow_tf32`, the matmul precision) and newer ones
    # (`fp32_precision`). It refuses to read the older while they disagree, so both are set.
    torch.set_float32_matmul_precision("highest")
    if device.type == "cuda":
        cudnn.allow_tf32, cudnn.deterministic = False, True
    for flag in PRECISION_FLAGS if device.type == "cuda" else MATMUL_AND_CPU_FLAGS:
        flag.fp32_precision = "ieee"


@contextmanager
def default_torch_state() -> Iterator[None]:
    """Inside, gradients are on and autocast is off. Afterwards the caller's settings are back."""
    with ExitStack() as stack:
        # Callbacks run last to first, and the older flags overwrite the newer ones.
        for flag in PRECISION_FLAGS:
            stack.callback(_restore_precision, flag, flag.fp32_precision)
        with suppress(RuntimeError):  # The caller uses only the newer flags.
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        if torch.cuda.is_available():
            with suppress(RuntimeError):
                stack.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_device, torch.cuda.current_device())
            stack.enter_context(torch.autocast("cuda", enabled=False))
        stack.callback(setattr, cudnn, "deterministic", cudnn.deterministic)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.autocast("cpu", enabled=False))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        yield


def _restore_precision(flag: Any, value: str) -> None:
    """Restore a flag. Try "none" first, with which it follows a more general flag as by default."""
    if flag.fp32_precision != value:
        flag.fp32_precision = "none"
    if flag.fp32_precision != value:
        flag.fp32_precision = value
