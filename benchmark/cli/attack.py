"""`benchmark attack`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from benchmark.cli import options
from benchmark.cli.options import what
from benchmark.console import results, say

if TYPE_CHECKING:
    from benchmark.runner.output.attacked_photos import AttackedPhoto
    from benchmark.runner.plan import Plan


def attack(
    photos: Annotated[str, Argument(help="A photo, or a set.", metavar="PHOTO_OR_FOLDER")],
    out: Annotated[Path, Option(help="The folder to write to.", metavar="DIR")],
    target: Annotated[str | None, what("CLASS", "An index, WordNet id or name.")] = None,
    untargeted: options.Untargeted = False,
    attack: Annotated[
        str | None, what("NAME", "By default lfaa-plus or s4st, or dim if untargeted.")
    ] = None,
    surrogate: Annotated[str | None, what("MODEL", "To craft on; resnet50 by default.")] = None,
    victim: options.Victims = None,
    classes: options.Classes = None,
    train_data: options.TrainData = None,
    generator: options.Generators = None,
    eps: options.Eps = None,
    size: options.Size = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cache: options.Cache = None,
    weights: options.Weights = None,
) -> None:
    """Attack photos, and show what each model now sees in them."""
    from benchmark.api.job import Job, check_plans, refuse
    from benchmark.api.photo_attack import UNTARGETED, plan_default_attack
    from benchmark.api.progress import ProgressBar
    from benchmark.experiments.files import read_command
    from benchmark.report.text.names import count
    from benchmark.runner.context import RunContext
    from benchmark.runner.execute import execute
    from benchmark.runner.output.export import check_free, export

    given = {
        "surrogates": surrogate and [surrogate],
        "victims": victim,
        "targets": target and [target],
        "goal": "untargeted" if untargeted else None,
        "data": photos,
        "classes": classes,
        "train_data": train_data,
        "generators": generator,
        "eps": eps,
        "size": size,
        "seed": seed,
    }
    check_free(out)
    context = RunContext.create(device, precision, cache, weights)

    def plan_for(name: str | None) -> "Plan":
        chosen = given | {"attacks": name and [name]}
        return Job.create(context, read_command("attack"), "standard", chosen, overrides).plan()

    if attack or untargeted:
        plan, why = plan_for(attack or UNTARGETED), ""
    else:
        plan, why = plan_default_attack(plan_for, overrides or ())
    row = plan.rows[0]
    if row.reason:
        refuse(plan, row.reason)
    check_plans([plan], counts_success=False)
    if why:
        say(why)
    execute(plan, ProgressBar(plan.units).work)
    for photo in export(plan, row, out):
        results.print(_labels(photo), "")
    if skipped := plan.selection.left_out:
        results.print(f"Left out {count(skipped, 'photo')} for already showing the target.")
    written = count(len(plan.selection.pairs), "image")
    results.print(f"Wrote {written} to each folder of {out}", soft_wrap=True)


def _labels(photo: "AttackedPhoto") -> Table:
    name = Text(photo.pair.photo.name)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in (name, "Before", "After"):
        table.add_column(heading, overflow="fold")
    for model, tops in photo.seen.items():
        before, after = (Text("\n".join(f"{p:4.0%} {label}" for label, p in top)) for top in tops)
        after.stylize("bold red" if model in photo.fooled else "", 0, after.plain.find("\n"))
        table.add_row(Text(model), before, after)
    return table
