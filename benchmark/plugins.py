"""Finding an object by `module:name` or `FILE.py:name`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmark.errors import BenchmarkError, unknown
from benchmark.files import digest

_folders: set[Path] = set()


def locate(reference: str) -> tuple[Any, Path]:
    """The object that `reference` names, and the file that was imported to get it."""
    where, _, name = reference.rpartition(":")
    try:
        module = _run_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise BenchmarkError(f"Can't import '{where}' ({cause}). Fix it or its path.") from error
    if not hasattr(module, name):
        public = (key for key, value in vars(module).items() if callable(value) and key[0] != "_")
        raise unknown(f"name in {where}", name, public)
    return getattr(module, name), Path(module.__file__ or where)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise BenchmarkError(
            f"This needs {module}. Install the benchmark again with its [{extra}] extra."
        ) from None


def _run_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    source = path.read_bytes()
    name = f"plugin_{digest(str(path), source.hex())[:16]}"
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        _prefer_neighbours(path.parent)
        sys.modules[name] = module  # pydantic and dataclasses look a class's module up by name.
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _prefer_neighbours(folder: Path) -> None:
    """As for a script, `import net` finds the `net` beside the file, and not another plugin's."""
    neighbours = {path.stem for path in folder.iterdir() if path.is_dir() or path.suffix == ".py"}
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in neighbours:
            file = str(getattr(module, "__file__", ""))
            if file.startswith(tuple(str(other / top) for other in _folders - {folder})):
                del sys.modules[name]
    _folders.add(folder)
    sys.path.insert(0, str(folder))
