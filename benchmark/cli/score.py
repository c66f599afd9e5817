"""`benchmark score`"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchmark.cli import options
from benchmark.cli.options import what
from benchmark.console import say
from benchmark.errors import BenchmarkError


def score(
    folder: Annotated[Path, Argument(help="PNGs named like the clean images.", metavar="DIR")],
    data: Annotated[
        str | None, what("SET", "The clean images; by default those that `attack` wrote.")
    ] = None,
    victim: options.Victims = None,
    target: Annotated[
        str | None, what("CLASS", "By default each image's own, from its label table.")
    ] = None,
    untargeted: options.Untargeted = False,
    images: options.Images = None,
    classes: options.Classes = None,
    eps: options.Eps = None,
    overrides: options.Overrides = None,
    out: options.RunFolder = None,
    device: options.Device = "auto",
    cache: options.Cache = None,
    weights: options.Weights = None,
    correct_only: options.CorrectOnly = False,
    strict: options.Strict = False,
    yes: Annotated[bool, Option("--yes", help="Agree to a cloud victim's paid requests.")] = False,
) -> None:
    """Check that images crafted anywhere are within ε, and score them."""
    from benchmark.api.job import Job, check_plans, run_folder
    from benchmark.api.progress import ProgressBar
    from benchmark.data.index import image_files
    from benchmark.data.photos import Photo, read_info
    from benchmark.experiments.files import read_command
    from benchmark.report import terminal
    from benchmark.report.folder import publish
    from benchmark.runner.context import RunContext
    from benchmark.runner.output.export import ADVERSARIAL, CLEAN, read_settings
    from benchmark.runner.units.cloud_scoring import paid_requests

    if (folder / ADVERSARIAL).is_dir() and (folder / CLEAN).is_dir():
        folder, data = folder / ADVERSARIAL, data or str(folder / CLEAN)
    files = image_files(folder)
    if data is None:
        raise BenchmarkError("Give the clean images as --data, to check ε against.")
    shapes = read_info([Photo(folder, name) for name in files])
    given = {
        "given": {"folder": str(folder)},
        "victims": victim,
        "targets": target and [target],
        "goal": "untargeted" if untargeted else None,
        "assignment": "rotate" if target else "own",
        "data": data,
        "images": images,
        "classes": classes,
        "eps": eps,
        "size": min(shapes[0].height, shapes[0].width),
        "crop": all(shape.height == shape.width for shape in shapes),
    }
    experiment, out = read_command("score"), run_folder(out, "score")
    experiment = experiment.model_copy(update={"layer": experiment.layer | read_settings(folder)})
    if correct_only:
        experiment = experiment.with_metric("asr_correct")
    context = RunContext.create(device, "fp32", cache, weights)
    job = Job.create(context, experiment, "quick", given, overrides)
    if [attack.name for attack in job.protocol.attacks] != experiment.layer["attacks"]:
        raise BenchmarkError("`score` crafts nothing. Use `benchmark run` for other attacks.")
    plan = job.plan(strict, asks_to_pay=True)
    check_plans([plan])
    if unused := len(files) - len(plan.selection.pairs):
        say(f"Not scored: {unused} of the {len(files)} images in {folder}.", "yellow")
    ProgressBar(plan.importing).work(plan.importing)
    if requests := paid_requests(plan.units):
        _ask_to_pay(requests, yes)
    if run := job.run(plan):
        terminal.show(publish(run, out), out)


def _ask_to_pay(requests: int, agreed: bool) -> None:
    say(f"This sends {requests} images to Google, as {requests} paid requests.", "yellow")
    if not (agreed or (sys.stdin.isatty() and typer.confirm("Go on?", err=True))):
        raise BenchmarkError("Nothing was sent. Add --yes to agree.")
