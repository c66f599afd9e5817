"""`benchmark attack`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich import box
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from benchmark.cli import options
from benchmark.cli.console import results
from benchmark.cli.options import what
from benchmark.errors import BenchmarkError

if TYPE_CHECKING:
    from benchmark.runner.output.outcomes import Outcome


def attack(
    photos: Annotated[str, Argument(help="A photo, or a set.", metavar="PHOTO_OR_FOLDER")],
    target: Annotated[str, what("CLASS", "An index, WordNet id or name.")],
    out: Annotated[Path, Option(help="The folder to write to.", metavar="DIR")],
    attack: Annotated[str | None, what("NAME", "lfaa-plus by default.")] = None,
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
    from benchmark.cli.measure import announce_gaps
    from benchmark.cli.progress import Meter
    from benchmark.experiments.files import read_command
    from benchmark.report.words.names import count
    from benchmark.runner.execute import execute
    from benchmark.runner.job import set_up
    from benchmark.runner.output.export import check_free, export
    from benchmark.runner.plan import make_plan

    asked = {
        "attacks": attack and [attack],
        "surrogates": surrogate and [surrogate],
        "victims": victim,
        "targets": [target],
        "data": photos,
        "classes": classes,
        "train_data": train_data,
        "generators": generator,
        "eps": eps,
        "size": size,
        "seed": seed,
    }
    check_free(out)
    experiment = read_command("attack")
    plan = make_plan(
        *set_up(experiment, "standard", asked, overrides, device, precision, cache, weights)
    )
    row = plan.rows[0]
    if row.reason:
        raise BenchmarkError(row.reason)
    announce_gaps(plan, strict=False)
    execute(plan, Meter(plan.units).work)
    for outcome in export(plan, row, out):
        results.print(_labels(outcome), "")
    if skipped := plan.selection.left_out:
        results.print(f"Left out {count(skipped, 'photo')} for already showing the target.")
    written = count(len(plan.selection.pairs), "image")
    results.print(f"Wrote {written} to each folder of {out}", soft_wrap=True)


def _labels(outcome: "Outcome") -> Table:
    name = Text(outcome.pair.photo.name)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in (name, "Before", "After"):
        table.add_column(heading, overflow="fold")
    for model, tops in outcome.seen.items():
        before, after = (Text("\n".join(f"{p:4.0%} {label}" for label, p in top)) for top in tops)
        after.stylize("bold red" if model in outcome.fooled else "", 0, after.plain.find("\n"))
        table.add_row(Text(model), before, after)
    return table
