"""Finding an object by `module:name` or `FILE.py:name`.

A file is run again once it, or a file that it imports, has been edited.
"""

import importlib
import re
import sys
import sysconfig
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib.util import cache_from_source
from itertools import permutations
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from benchmark.errors import BenchmarkError, unknown
from benchmark.files import digest
from benchmark.sources import is_ours, read_sources

STARTED = time.time()
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


class Located(NamedTuple):
    value: Any
    file: Path
    code: str
    """For `FILE.py`, a hash of its code and its helpers' as they were when it was run."""


class _Plugin(NamedTuple):
    module: ModuleType
    sources: dict[Path, str]
    distant: Collection[Path]
    """The helpers that only running it reveals, as after a change to `sys.path`."""
    late: Collection[Path]
    """The helpers that it imports only inside a function."""


_plugins: dict[Path, _Plugin] = {}
_folders: set[Path] = set()
_not_yet_imported: dict[Path, bytes] = {}
"""Helpers that a plugin imports only inside a function, with their content when it was run."""


def locate(reference: str) -> Located:
    where, _, name = reference.rpartition(":")
    try:
        if where.endswith(".py"):
            module, sources, *_ = _run_file(Path(where).expanduser().resolve())
        else:
            module, sources = importlib.import_module(where), {}
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise BenchmarkError(f"Can't import '{where}' ({cause}). Fix it or its path.") from error
    if not hasattr(module, name):
        public = (key for key, value in vars(module).items() if callable(value) and key[0] != "_")
        raise unknown(f"name in {where}", name, public)
    code = digest(sorted(sources.values()))
    return Located(getattr(module, name), Path(module.__file__ or where), code)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise BenchmarkError(
            f"This needs {module}. Install the benchmark again with its [{extra}] extra."
        ) from None


def edited_since_import(files: Collection[Path]) -> bool:
    """Return whether this process imported one of these files, and the file has changed since."""
    tracked = {file for plugin in _plugins.values() for file in plugin.sources}
    edited = [
        file
        for file in files
        if file not in tracked and STARTED < file.stat().st_mtime <= time.time()
    ]
    return bool(_modules_of(edited))


def refuse_late_edits() -> None:
    """Raise an error if a helper was edited after it was hashed and before it was imported."""
    for file in set(_modules_of(_not_yet_imported).values()):
        if _not_yet_imported.pop(file) != file.read_bytes():
            raise BenchmarkError(f"{file} was edited during the run. Run the command again.")


def refuse_clashes(files: Iterable[Path]) -> None:
    """Raise an error if an import inside a function might find the helper of another file."""
    for first, second in permutations(_plugins.keys() & files, 2):
        for helper in _plugins[first].late if first.parent != second.parent else ():
            if not helper.is_relative_to(first.parent):
                continue
            if (other := second.parent / helper.relative_to(first.parent)).exists():
                raise BenchmarkError(
                    f"{helper} is imported inside a function, and {other} has the same name. "
                    "Import it at the top of the file, or rename one."
                )


def _run_file(path: Path) -> _Plugin:
    earlier = _plugins.get(path)
    sources = _sources(path, earlier.distant if earlier else ())
    helpers = sources.keys() - {path}
    if earlier and earlier.sources == sources:
        if earlier.late:
            _prefer_neighbours(path.parent)
        return earlier
    if earlier or any(file.stat().st_mtime > STARTED for file in helpers):
        _forget(helpers)
    _prefer_neighbours(path.parent)
    module = ModuleType(f"plugin_{digest(str(path))[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # pydantic and dataclasses look a class's module up.
    _folders.add(path.parent)
    _plugins.pop(path, None)
    before = set(sys.modules)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    imported = {*_users_files(sys.modules.keys() - before), *_shared_helpers(sources)}
    distant = imported - _sources(path, ()).keys()
    for file in helpers:
        _not_yet_imported.pop(file, None)
    late = helpers - set(_modules_of(helpers).values())
    _not_yet_imported.update({file: file.read_bytes() for file in late})
    _plugins[path] = _Plugin(module, _sources(path, distant) | sources, distant, late)
    return _plugins[path]


def _sources(path: Path, distant: Collection[Path]) -> dict[Path, str]:
    sources: dict[Path, str] = {}
    for entry in filter(Path.is_file, distant):
        sources |= read_sources(entry, skip=is_ours)
    return sources | read_sources(path, skip=lambda file: file != path and is_ours(file))


def _shared_helpers(sources: dict[Path, str]) -> list[Path]:
    """Return the distant helpers that this code names, and that another plugin imported first."""
    words = set(re.findall(r"\w+", " ".join(sources.values())))
    modules = _modules_of({file for plugin in _plugins.values() for file in plugin.distant})
    return [file for name, file in modules.items() if name.partition(".")[0] in words]


def _users_files(modules: Iterable[str]) -> list[Path]:
    """Return the Python files of those modules that are in no installed library."""
    names = (str(getattr(sys.modules[name], "__file__", "")) for name in modules)
    files = (Path(name).resolve() for name in names if name.endswith(".py"))
    return [
        file
        for file in files
        if not file.is_relative_to(STANDARD_LIBRARY)
        and {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    ]


def _modules_of(files: Collection[Path]) -> dict[str, Path]:
    """Return the imported modules that came from these files, by name."""
    if not files:
        return {}
    names = {file.parent.name if file.stem == "__init__" else file.stem for file in files}
    found = {
        name: Path(getattr(module, "__file__", None) or "").resolve()
        for name, module in list(sys.modules.items())
        if name.rpartition(".")[2] in names
    }
    return {name: file for name, file in found.items() if file in files}


def _forget(files: Collection[Path]) -> None:
    """Makes the next import read these files again."""
    for name in _modules_of(files):
        del sys.modules[name]
    for file in files:
        # Python would reuse its bytecode after an edit that kept the size and the second.
        with suppress(OSError):
            Path(cache_from_source(str(file))).unlink()
    importlib.invalidate_caches()


def _prefer_neighbours(folder: Path) -> None:
    """Make `import net` find the `net` beside this file, and not another plugin's."""
    neighbours = {path.stem for path in folder.iterdir() if path.is_dir() or path.suffix == ".py"}
    others = _folders - {folder}
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in neighbours:
            file = str(getattr(module, "__file__", ""))
            if file.startswith(tuple(str(other / top) for other in others)):
                del sys.modules[name]
    sys.path.insert(0, str(folder))
