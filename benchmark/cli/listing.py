"""`benchmark list`"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

from rich.table import Column, Table
from typer import Argument

from benchmark.cli import options
from benchmark.console import results
from benchmark.errors import unknown

Line = tuple[str, str]


def listing(
    what: Annotated[str, Argument(help="attacks, models, defenses or experiments.")],
    weights: options.Weights = None,
) -> None:
    """Show the names that `run` accepts."""
    lists: dict[str, Callable[[], Iterable[Line]]] = {
        "attacks": _attacks,
        "models": _models,
        "defenses": lambda: _defenses(weights),
        "experiments": _experiments,
    }
    if what not in lists:
        raise unknown("list", what, lists)
    grid = Table.grid(Column(style="bold"), Column(overflow="fold"), padding=(0, 2))
    for line in lists[what]():
        grid.add_row(*line)
    results.print(grid)


def _attacks() -> Iterator[Line]:
    from benchmark.experiments.attack_lookup import attack_class
    from benchmark.experiments.files import attack_references

    for name, reference in attack_references().items():
        attack = attack_class(reference)
        summary = (inspect.getdoc(attack) or "").partition("\n")[0]
        defaults = attack.defaults().items()
        settings = " ".join(f"{key}={'…' if value is ... else value}" for key, value in defaults)
        yield name, f"{summary}\n{settings}\n"


def _models() -> Iterator[Line]:
    from benchmark.models.catalogue import CATALOGUE
    from benchmark.models.hub import HubModel

    for name, entry in CATALOGUE.items():
        model = HubModel(name, entry)
        state = f"{entry.megabytes} MB to download" if model.download else "downloaded"
        yield name, f"{entry.tag}, {model.config.input_size[-1]} px, {state}"


def _defenses(weights: Path | None) -> Iterable[Line]:
    from benchmark.defenses.lookup import describe

    return describe(weights)


def _experiments() -> Iterator[Line]:
    from benchmark.experiments.files import experiment_files, read_experiment

    return ((name, read_experiment(name).title) for name in experiment_files())
