"""`benchmark run`"""

import shlex
import sys
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Annotated, Any

from typer import Option

from benchmark.cli import options
from benchmark.cli.console import results, say
from benchmark.cli.options import WHAT
from benchmark.errors import BenchmarkError


def _what(metavar: str, description: str) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel=WHAT)


def run(
    table: Annotated[str | None, Option(help="A table of the paper.", metavar="N")] = None,
    experiment: Annotated[str | None, Option(help="A name or FILE.toml.", metavar="NAME")] = None,
    profile: Annotated[str, Option(help="quick, standard or paper.", metavar="NAME")] = "quick",
    out: Annotated[
        Path | None, Option(help="The run's folder; by default a new one in runs/.", metavar="DIR")
    ] = None,
    attack: Annotated[list[str] | None, _what("NAME", "Or FILE.py:name. Repeatable.")] = None,
    surrogate: Annotated[list[str] | None, _what("MODEL", "To craft on. Repeatable.")] = None,
    victim: Annotated[list[str] | None, _what("MODEL", "To score on. Repeatable.")] = None,
    target: Annotated[
        list[str] | None, _what("CLASS", "An index, WordNet id or name. Repeatable.")
    ] = None,
    data: Annotated[str | None, _what("SET", "sample, nips2017, or a folder.")] = None,
    images: Annotated[str | None, _what("N|A:B", "The first N, or rows A + 1 to B.")] = None,
    train_data: Annotated[str | None, _what("SET", "Train generators on these photos.")] = None,
    generator: Annotated[
        list[str] | None, _what("FILE", "One from `benchmark train`. Repeatable.")
    ] = None,
    eps: options.Eps = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cache: options.Cache = None,
    strict: Annotated[bool, Option("--strict", help="Stop if any cell is unavailable.")] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Craft, score and report a table. If it is interrupted, the same command resumes it."""
    from benchmark.experiments.files import read_experiment

    if (table is None) == (experiment is None):
        raise BenchmarkError("Say what to run, with either --table 2 or --experiment NAME.")
    name = experiment or f"table{table}"
    chosen = read_experiment(name)

    from benchmark.cli.preview import preview
    from benchmark.cli.progress import Meter
    from benchmark.experiments.resolve import resolve
    from benchmark.models.hardware import Hardware
    from benchmark.report import terminal
    from benchmark.report.folder import check_replaceable, publish
    from benchmark.runner.execute import execute
    from benchmark.runner.plan import make_plan
    from benchmark.runner.record import record
    from benchmark.runner.store import Store
    from benchmark.runner.workshop import Workshop

    asked = options.given(
        attacks=attack,
        surrogates=surrogate,
        victims=victim,
        targets=target,
        data=data,
        images=images,
        train_data=train_data,
        generators=generator,
        eps=eps,
        seed=seed,
    )
    protocol = resolve(chosen, profile, asked, overrides or ())
    folder = out or _new_folder(f"{Path(name).stem}-{profile}")
    check_replaceable(folder)
    workshop = Workshop(Hardware.choose(device, precision), Store.at(cache))
    plan = make_plan(protocol, workshop, dry_run)
    for reason in plan.reasons:
        if strict:
            raise BenchmarkError(reason)
        say(f"Unavailable: {reason}", "yellow")
    if dry_run:
        preview(plan.units, plan.models.values(), [protocol.data, protocol.train_data], workshop)
        return

    execute(plan, Meter(plan.units).work)
    finished = record(plan, chosen, profile, shlex.join(["benchmark", *sys.argv[1:]]))
    results.print(terminal.render(publish(finished, folder)))
    results.print(f"\nReport: {folder / 'report.html'}", soft_wrap=True)


def _new_folder(name: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    return Path("runs", f"{stem}-{token_hex(2)}")  # Two runs may start in the same second.
