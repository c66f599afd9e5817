"""The source files that a Python file imports from its own project, and their code."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

OUR_ROOT = Path(__file__).resolve().parents[1]
OUR_PACKAGES = ("benchmark", "baselines", "lfaa")

Import = ast.Import | ast.ImportFrom


def read_sources(entry: Path, skip: Callable[[Path], bool]) -> dict[Path, str]:
    """Return the code of `entry` and the files that it imports, without comments or docstrings."""
    pending, sources = [entry], {}
    while pending:
        if (path := pending.pop()) not in sources and not skip(path):
            sources[path], imports = _parse(path.read_bytes())
            if is_ours(path):
                pending += (file for node in imports for file in _our_files(node, OUR_ROOT))
            else:
                pending += (file for node in imports for file in _imported_files(node, path, entry))
    return sources


def is_ours(path: Path) -> bool:
    return any(path.is_relative_to(OUR_ROOT / package) for package in OUR_PACKAGES)


@cache
def _parse(source: bytes) -> tuple[str, list[Import]]:
    tree = ast.parse(source)
    imports = [node for node in ast.walk(tree) if isinstance(node, Import)]
    return ast.unparse(_WithoutDocstrings().visit(tree)), imports


@cache
def _our_files(node: Import, root: Path) -> list[Path]:
    """Our own imports are absolute and always mean the same files, so they are looked up once."""
    return [*filter(is_ours, _imported_files(node, root, root / "benchmark"))]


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
    """Return the folder that would hold `package`, or None for a library."""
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
