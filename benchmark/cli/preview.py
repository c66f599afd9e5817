"""What `--dry-run` prints."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich import box
from rich.table import Column, Table

from benchmark.console import duration, results
from benchmark.data.sets import pending_download
from benchmark.models.model import Model
from benchmark.runner.context import RunContext
from benchmark.runner.estimate import seconds_per_cost
from benchmark.runner.units.unit import Unit


def preview(
    units: Sequence[Unit], models: Iterable[Model], sets: Iterable[str | None], context: RunContext
) -> None:
    hardware = context.hardware
    seconds = seconds_per_cost(hardware)
    numbers = (Column(name, justify="right") for name in ("Units", "Cached", "Roughly"))
    table = Table("Work", *numbers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for label, group in groupby(units, lambda unit: unit.label):
        part = list(group)
        pending = [unit.cost * seconds for unit in part if not unit.done]
        table.add_row(label, str(len(part)), str(len(part) - len(pending)), duration(sum(pending)))
    results.print(table)
    total = duration(sum(unit.cost * seconds for unit in units if not unit.done))
    results.print(f"\nIn all, roughly {total} on this {hardware.name} in {hardware.precision}.")
    weights = (part for model in models for part in (model.download or "").split("; "))
    downloads = {*weights, *map(pending_download, filter(None, sets))}
    lines = [f"Download {download}" for download in sorted(filter(None, downloads))]
    results.print("\n".join(lines) or "Nothing to download.", soft_wrap=True)
