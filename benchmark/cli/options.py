"""Options that more than one command takes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

WHAT, WHERE = "What to measure", "Where to compute"


def what(metavar: str, description: str, *names: str) -> Any:
    return Option(*names, help=description, metavar=metavar, rich_help_panel=WHAT)


def where(metavar: str, description: str) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel=WHERE)


Victims = Annotated[list[str] | None, what("MODEL", "To score on. Repeatable.")]
Images = Annotated[str | None, what("N|A:B", "The first N, or rows A + 1 to B.")]
TrainData = Annotated[str | None, what("SET", "Train generators on these photos.")]
Generators = Annotated[list[str] | None, what("FILE", "One from `benchmark train`. Repeatable.")]
Classes = Annotated[str | None, what("FILE", "Your model's class names, one a line.")]
Size = Annotated[int | None, what("PX", "The side at which to attack; 224 by default.")]
Eps = Annotated[str | None, what("N", "ε, the largest change in grey levels; 16 by default.")]
Seed = Annotated[int | None, what("N", "0 by default.")]
Overrides = Annotated[
    list[str] | None,
    what("KEY=VALUE", "A setting, such as logits.steps=20 or rp.draws=5. Repeatable.", "--set"),
]

Device = Annotated[str, where("NAME", "auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, where("NAME", "auto, fp32 or bf16. Scoring is fp32.")]
Cache = Annotated[
    Path | None,
    where("DIR", "The folder of finished work; by default $BENCHMARK_CACHE, or the user's cache."),
]
Weights = Annotated[
    Path | None, where("DIR", "The folder of HGD's and NRP's checkpoints; or $BENCHMARK_WEIGHTS.")
]

RunFolder = Annotated[
    Path | None, Option(help="The run's folder; by default a new one in runs/.", metavar="DIR")
]
Untargeted = Annotated[
    bool, Option("--untargeted", help="Count any wrong class as a success.", rich_help_panel=WHAT)
]
CorrectOnly = Annotated[
    bool,
    Option("--correct-only", help="Also show success on the images that are right when clean."),
]
Strict = Annotated[bool, Option("--strict", help="Stop if any cell is unavailable.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the work and the downloads, and stop.")]
