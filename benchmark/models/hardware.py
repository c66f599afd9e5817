"""Where networks run, and in which precision."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from benchmark.errors import BenchmarkError, unknown
from benchmark.models.torch_state import use_true_fp32

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Hardware:
    """`precision` is that of surrogates and generators. Pixels, losses and victims are fp32."""

    device: torch.device
    precision: str

    @classmethod
    def choose(cls, device: str | torch.device = "auto", precision: str = "auto") -> "Hardware":
        """`auto` is CUDA when present, and bf16 where the hardware supports it."""
        chosen = _device(str(device))
        if chosen.type == "cuda":
            torch.cuda.set_device(chosen)
        if precision == "auto":
            precision = "bf16" if has_bf16(chosen) else "fp32"
        if precision not in DTYPES:
            raise unknown("precision", precision, ["auto", *DTYPES])
        use_true_fp32(chosen)
        return cls(chosen, precision)

    @property
    def key(self) -> tuple[str, str]:
        """Cached work is reused only if these two are the same."""
        return self.device.type, self.precision

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    @property
    def batch(self) -> int:
        """The batch size. On a CPU, a larger one no longer fits in the processor's cache."""
        return 10 if self.device.type == "cpu" else 20

    @property
    def training_batch(self) -> int:
        """The batch size in training, which isn't limited to a shard's 20 images."""
        return 10 if self.device.type == "cpu" else 50

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return f"CPU ({torch.backends.cpu.get_cpu_capability()})"

    def place[Module: torch.nn.Module](self, module: Module) -> Module:
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return module

    def send(self, tensor: torch.Tensor) -> torch.Tensor:
        """Copy to the device. Pinned memory lets the copy start before the GPU is idle."""
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed the global random generators, and restore their state afterwards."""
        gpus = [self.device] if self.device.type == "cuda" else []
        # A user's model or attack may draw from Python's or NumPy's global generator too.
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            with torch.random.fork_rng(gpus):
                # `torch.manual_seed` would take milliseconds to seed devices that aren't in use.
                torch.default_generator.manual_seed(seed)
                for gpu in gpus:
                    torch.cuda.default_generators[gpu.index].manual_seed(seed)
                random.seed(seed)
                np.random.seed(seed % 2**32)
                yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)

    @contextmanager
    def nondeterministic(self) -> Iterator[None]:
        """Allow cuDNN's faster, nondeterministic kernels. Training on CUDA isn't exact anyway."""
        torch.backends.cudnn.deterministic = False
        try:
            yield
        finally:
            torch.backends.cudnn.deterministic = True

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])
    if name == "cuda":  # torchrun numbers a machine's processes.
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    device, gpus = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and device.index >= gpus:
        raise BenchmarkError(f"No device '{name}': PyTorch sees {gpus} GPUs. Use --device auto.")
    return device


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


CPU = Hardware(torch.device("cpu"), "fp32")
