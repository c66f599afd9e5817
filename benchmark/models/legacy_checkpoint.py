"""Reads the format that `torch.save` wrote before PyTorch 1.6, without running any of its code.

`torch.load` refuses that format under `weights_only=True`. A file is five pickles (a magic number,
a version, system details, the content, and the keys of its storages), and then the storages' bytes.
Every class or function that a pickle names is replaced here, so nothing is ever imported for it.
"""

import pickle
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
IGNORED_TYPES = (
    "argparse.Namespace",
    "numpy.dtype",
    "numpy.ndarray",
    *(
        f"numpy.{core}.multiarray.{name}"
        for core in ("core", "_core")
        for name in ("scalar", "_reconstruct")
    ),
    *(
        f"{module}.{name}"
        for module in ("pathlib", "pathlib._local")
        for name in ("PosixPath", "WindowsPath")
    ),
    "datetime.datetime",
)
"""Classes that training scripts often save beside the weights, such as options and dates."""
BASIC_TYPES = (
    r"_codecs\.encode|(builtins|__builtin__)\.set|collections\.Counter|torch\.(Size|device)"
)
"""More such classes, which `torch.load` also accepts."""
DTYPES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


class Ignored:
    """Replaces an object that isn't needed. It only keeps its arguments."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.arguments = state


class _SavedTensor(Ignored):
    """Its arguments begin with a storage's key and an offset, and then give a size and a stride."""


class _SavedParameter(Ignored):
    """Its first argument is a `_SavedTensor`."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")  # Many such files were written by Python 2.
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}"
        if path == "collections.OrderedDict":
            return OrderedDict
        if storage := re.fullmatch(r"torch\.(?:cuda\.)?(\w+)Storage", path):
            return DTYPES[storage[1]]
        if re.fullmatch(r"torch\.(_utils\._rebuild_tensor(_v2)?|(cuda\.)?\w+Tensor)", path):
            kind: type[Ignored] = _SavedTensor
        elif path in ("torch._utils._rebuild_parameter", "torch.nn.parameter.Parameter"):
            kind = _SavedParameter
        elif path in IGNORED_TYPES or re.fullmatch(BASIC_TYPES, path):
            kind = Ignored
        else:
            raise pickle.UnpicklingError(f"Unsupported GLOBAL {path}")
        # A pickle can set a class's attributes, so it gets a subclass of its own.
        return type(name, (kind,), {})

    def persistent_load(self, saved: tuple[Any, ...]) -> tuple[str, int]:
        """Return a storage's key, and the offset at which this view starts."""
        _, dtype, key, _, _, view = saved
        self.dtypes[key] = dtype
        return key, view[1] if view else 0


def load(path: Path) -> object:
    """Return the file's content. Raises `EOFError` if the file is truncated."""
    with path.open("rb") as file:
        try:
            if _Unpickler(file).load() != MAGIC_NUMBER:
                raise ValueError("it is a plain pickle, and not from torch.save")
            for _ in range(2):
                _Unpickler(file).load()
            unpickler = _Unpickler(file)
            content = unpickler.load()
            keys = _Unpickler(file).load()
        except pickle.UnpicklingError as error:
            if file.peek(1):
                raise
            raise EOFError from error
        storages = {key: _read_storage(file, unpickler.dtypes[key]) for key in keys}
    return _with_tensors(content, storages)


def _read_storage(file: BinaryIO, dtype: torch.dtype) -> Tensor:
    header = file.read(8)
    length = int.from_bytes(header, "little") * dtype.itemsize
    data = bytearray(file.read(length))
    if len(header) < 8 or len(data) < length:
        raise EOFError
    return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)


def _with_tensors(value: object, storages: dict[str, Tensor]) -> object:
    if isinstance(value, dict):
        return {key: _with_tensors(item, storages) for key, item in value.items()}
    if isinstance(value, _SavedParameter):
        return _with_tensors(value.arguments[0], storages)
    if isinstance(value, _SavedTensor):
        (key, start), offset, size, stride = value.arguments[:4]
        return storages[key].as_strided(size, stride, start + offset)
    return value
