"""`benchmark train`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.cli import options
from benchmark.cli.options import what
from benchmark.console import results, say
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically

SCORING_ONLY = ("data", "images", "max_images", "assignment", "victims", "generators")


def train(
    train_data: Annotated[str, what("SET", "The photos to learn from.")],
    target: Annotated[list[str], what("CLASS", "An index, WordNet id or name. Repeatable.")],
    out: Annotated[
        str, Option(help="The file to write, or a folder/ for several.", metavar="PATH")
    ],
    attack: Annotated[str, what("NAME", "cda, c-gsp, lfaa or lfaa-plus.")] = "lfaa",
    surrogate: Annotated[str, what("MODEL", "The model to train against.")] = "resnet50",
    profile: Annotated[
        str,
        Option(help="paper for full width; standard for the shipped recipe.", metavar="NAME"),
    ] = "paper",
    classes: options.Classes = None,
    eps: options.Eps = None,
    size: options.Size = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cache: options.Cache = None,
    dry_run: options.DryRun = False,
) -> None:
    """Train a generator. If it is interrupted, the same command resumes it."""
    from benchmark.api.job import Job
    from benchmark.api.progress import ProgressBar
    from benchmark.cli.preview import preview
    from benchmark.experiments.files import Experiment
    from benchmark.runner.context import RunContext
    from benchmark.runner.plan import plan_generators

    given = {
        "attacks": [attack],
        "surrogates": [surrogate],
        "victims": [surrogate],
        "targets": target,
        "data": train_data,
        "classes": classes,
        "eps": eps,
        "size": size,
        "seed": seed,
    }
    context = RunContext.create(device, precision, cache)
    protocol = Job.create(
        context, Experiment(title="", layer={}), profile, given, overrides
    ).protocol
    for override in overrides or ():
        if (key := override.partition("=")[0].strip()) in SCORING_ONLY:
            raise BenchmarkError(f"'{key}' has no bearing on training. Try max_train_images.")
    path = Path(out).expanduser()
    check_writable(path.parent)
    units = plan_generators(protocol, context, dry_run)

    if path.is_dir() or out.endswith(("/", os.sep)) or (len(units) > 1 and not path.suffix):
        files = {path / unit.file_name: unit for unit in units}
    elif len(units) == 1:
        files = {path: units[0]}
    else:
        raise BenchmarkError(f"This trains {len(units)} generators. Give --out a folder.")
    for file, unit in files.items():
        check_writable(file.parent)
        if file.exists() and not (unit.done and file.read_bytes() == unit.path.read_bytes()):
            raise BenchmarkError(f"{file} exists. Remove it, or choose another --out.")

    if dry_run:
        preview(units, [units[0].surrogate.model], [train_data], context)
        return
    if units[0].attack.generator.cost() > 10 and context.hardware.device.type == "cpu":
        say("The paper's recipe is meant for a GPU. On a CPU, try --profile standard.", "yellow")
    ProgressBar(units).work(units)
    for file, unit in files.items():
        write_atomically(file, unit.path.read_bytes())
        results.print(f"Wrote {file}", soft_wrap=True)
