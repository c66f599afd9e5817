"""`benchmark train`"""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from benchmark.cli import options
from benchmark.cli.options import what
from benchmark.console import results, say
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically

SCORING_ONLY = {
    *("data", "images", "max_images", "train_data", "generators"),
    *("assignment", "crop", "passes", "victims", "direct_attacks"),
}


def train(
    train_data: Annotated[str, what("SET", "The photos to learn from.")],
    out: Annotated[
        str, Option(help="The file to write, or a folder/ for several.", metavar="PATH")
    ],
    target: Annotated[
        list[str] | None, what("CLASS", "An index, WordNet id or name. Repeatable.")
    ] = None,
    attack: Annotated[
        str | None, what("NAME", "cda, c-gsp, lfaa or lfaa-plus; lfaa by default.")
    ] = None,
    defense: Annotated[
        str | None, what("NAME", "nrp-lite or hgd-lite: train a purifier, and not a generator.")
    ] = None,
    surrogate: Annotated[
        str | None, what("MODEL", "The model to train against; for a generator, resnet50.")
    ] = None,
    profile: Annotated[
        str | None,
        Option(help="paper (the default) for full width, or standard as shipped.", metavar="NAME"),
    ] = None,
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
    """Train a generator or a purifier. If it is interrupted, the same command resumes it."""
    from benchmark.api.progress import ProgressBar
    from benchmark.api.training import generator_training, purifier_training
    from benchmark.cli.preview import preview
    from benchmark.runner.context import RunContext

    for override in overrides or ():
        if (key := override.partition("=")[0].strip()) in SCORING_ONLY:
            advice = " Try max_train_images." if "images" in key else ""
            raise BenchmarkError(f"'{key}' has no bearing on training. Drop it." + advice)
    path = Path(out).expanduser()
    check_writable(path.parent)
    context = RunContext.create(device, precision, cache)
    given: dict[str, Any]
    given = {"data": train_data, "classes": classes, "eps": eps, "size": size, "seed": seed}
    if defense:
        for option, value in {"--attack": attack, "--target": target, "--profile": profile}.items():
            if value:
                raise BenchmarkError(f"{option} is for generators. Drop it, or drop --defense.")
        training = purifier_training(context, defense, surrogate, given, overrides or (), dry_run)
    elif target:
        given = given | {"attacks": [attack or "lfaa"], "targets": target}
        training = generator_training(context, surrogate, profile, given, overrides or (), dry_run)
    else:
        raise BenchmarkError("Name the class to train for with --target, or choose a --defense.")

    units = training.networks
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
        preview([*training.first, *units], [training.model], [train_data], context)
        return
    if training.advice:
        say(training.advice, "yellow")
    progress = ProgressBar([*training.first, *units])
    progress.work(training.first)
    progress.work(units)
    for file, unit in files.items():
        write_atomically(file, unit.path.read_bytes())
        results.print(f"Wrote {file}", soft_wrap=True)
