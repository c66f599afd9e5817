"""A hash of the code behind a unit, so that editing that code recomputes the unit."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import benchmark
from benchmark.files import digest

LIBRARIES = ("torch", "torchvision", "timm", "pillow", "numpy", "scipy")
OUR_ROOT = Path(benchmark.__file__).resolve().parents[1]
OUR_PACKAGES = ("benchmark", "baselines", "lfaa")
INERT = {
    OUR_ROOT / "benchmark" / f"{name}.py"
    for name in (
        "__init__",
        "errors",
        "data/index",
        "data/sets",
        "models/catalogue",
        "models/lookup",
    )
}
"""Files that only choose a unit's inputs, which its key hashes anyway, or word its errors."""

Import = ast.Import | ast.ImportFrom


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def fingerprint(file: Path | str) -> str:
    """Covers the file and its own project's files that it imports, but not their comments."""
    entry = Path(file).resolve()
    pending, sources = [entry], {}
    while pending:
        if (path := pending.pop()) not in sources and path not in INERT:
            sources[path], imports = _read(path.read_bytes())
            pending += (found for node in imports for found in _imported_files(node, path, entry))
    return digest(sorted(sources.values()), library_versions())


@cache
def _read(source: bytes) -> tuple[str, list[Import]]:
    tree = ast.parse(source)
    imports = [node for node in ast.walk(tree) if isinstance(node, Import)]
    return ast.unparse(_WithoutDocstrings().visit(tree)), imports


def _imported_files(node: Import, importer: Path, entry: Path) -> Iterator[Path]:
    names, level = [alias.name for alias in node.names], 0
    if isinstance(node, ast.ImportFrom):
        # What follows `import` may be a module, or a name inside one.
        names = [node.module or "", *(f"{node.module or ''}.{name}" for name in names)]
        level = node.level
    for parts in (name.strip(".").split(".") for name in names):
        if root := importer.parents[level - 1] if level else _root(parts[0], entry):
            module = root.joinpath(*parts)
            yield from filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py"))


def _root(package: str, entry: Path) -> Path | None:
    """The folder that would hold `package`, unless it is a library, which we don't follow."""
    if package in OUR_PACKAGES:
        return OUR_ROOT
    top = entry
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    # A lone file imports its neighbours. A package's neighbours may be all of site-packages.
    return top.parent if top.name == package else entry.parent


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
