"""`benchmark run`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.cli import options
from benchmark.cli.options import what
from benchmark.errors import BenchmarkError


def run(
    table: Annotated[str | None, Option(help="A table of the paper.", metavar="N")] = None,
    experiment: Annotated[str | None, Option(help="A name or FILE.toml.", metavar="NAME")] = None,
    profile: Annotated[str, Option(help="quick, standard or paper.", metavar="NAME")] = "quick",
    out: options.RunFolder = None,
    export: Annotated[
        Path | None, Option(help="A new folder for the crafted images, as PNGs.", metavar="DIR")
    ] = None,
    attack: Annotated[list[str] | None, what("NAME", "Or FILE.py:name. Repeatable.")] = None,
    surrogate: Annotated[list[str] | None, what("MODEL", "To craft on. Repeatable.")] = None,
    victim: options.Victims = None,
    target: Annotated[
        list[str] | None, what("CLASS", "An index, WordNet id or name. Repeatable.")
    ] = None,
    untargeted: options.Untargeted = False,
    data: Annotated[str | None, what("SET", "sample, nips2017, or a folder.")] = None,
    images: options.Images = None,
    classes: options.Classes = None,
    train_data: options.TrainData = None,
    generator: options.Generators = None,
    eps: Annotated[
        list[str] | None, what("N", "ε in grey levels; 16 by default. Repeat it for a curve.")
    ] = None,
    size: options.Size = None,
    seed: Annotated[
        list[int] | None, what("N", "0 by default. Repeat it for a mean and a deviation.")
    ] = None,
    overrides: options.Overrides = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cache: options.Cache = None,
    weights: options.Weights = None,
    correct_only: options.CorrectOnly = False,
    strict: options.Strict = False,
    dry_run: options.DryRun = False,
) -> None:
    """Craft, score and report a table. If it is interrupted, the same command resumes it."""
    from benchmark.experiments.files import read_experiment

    if (table is None) == (experiment is None):
        raise BenchmarkError("Say what to run, with either --table 2 or --experiment NAME.")
    name = experiment or f"table{table}"
    chosen = read_experiment(name)
    if correct_only:
        chosen = chosen.with_metric("asr_correct")

    from benchmark.api.series import Series
    from benchmark.cli.preview import preview
    from benchmark.report import terminal
    from benchmark.runner.context import RunContext

    given = {
        "attacks": attack,
        "surrogates": surrogate,
        "victims": victim,
        "targets": target,
        "goal": "untargeted" if untargeted else None,
        "data": data,
        "images": images,
        "classes": classes,
        "train_data": train_data,
        "generators": generator,
        "eps": eps,
        "size": size,
        "seed": seed,
    }
    context = RunContext.create(device, precision, cache, weights)
    series = Series.create(context, chosen, profile, given, overrides, name, out, export)
    plans = series.plan(strict, dry_run)
    if dry_run:
        units, first = [unit for plan in plans for unit in plan.units], plans[0]
        sets = first.protocol.data, first.protocol.train_data
        preview(units, first.models.values(), sets, context)
    elif report := series.run(plans):
        terminal.show(report, series.folder)
