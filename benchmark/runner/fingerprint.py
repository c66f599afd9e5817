"""A hash of the code behind a unit, so that editing that code recomputes the unit."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import benchmark
from benchmark.files import digest

LIBRARIES = ("torch", "torchvision", "timm", "pillow")
OUR_ROOT = Path(benchmark.__file__).resolve().parents[1]
OUR_PACKAGES = ("benchmark", "baselines", "lfaa")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def fingerprint(file: Path | str) -> str:
    """Covers the file and its own project's files that it imports, but not their comments."""
    pending, sources = [Path(file).resolve()], {}
    while pending:
        if (path := pending.pop()) not in sources:
            sources[path], imported = _read(path, path.read_bytes())
            pending += imported
    return digest(sorted(sources.values()), library_versions())


@cache
def _read(path: Path, source: bytes) -> tuple[str, list[Path]]:
    tree = ast.parse(source)
    imported = [file for node in ast.walk(tree) for file in _imported_files(node, path)]
    return ast.unparse(_WithoutDocstrings().visit(tree)), imported


def _imported_files(node: ast.AST, importer: Path) -> Iterator[Path]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    names = [alias.name for alias in node.names]
    level = 0
    if isinstance(node, ast.ImportFrom):
        # What follows `import` may be a module, or a name inside one.
        names = [node.module or "", *(f"{node.module or ''}.{name}" for name in names)]
        level = node.level
    for parts in (name.strip(".").split(".") for name in names):
        root = importer.parents[level - 1] if level else _root(parts[0], importer)
        if root:
            module = root.joinpath(*parts)
            yield from filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py"))


def _root(package: str, importer: Path) -> Path | None:
    """The folder that holds `package`, unless it is a library that we don't follow."""
    if package in OUR_PACKAGES:
        return OUR_ROOT
    top = importer
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    # A lone file imports its neighbours. A package's neighbours may be all of site-packages.
    return top.parent if top in (importer, top.parent / package) else None


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
