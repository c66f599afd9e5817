"""Options that more than one command takes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

WHAT, WHERE = "What to measure", "Where to compute"

Eps = Annotated[
    str | None,
    Option(help="The budget in grey levels; 16 by default.", metavar="N", rich_help_panel=WHAT),
]
Seed = Annotated[int | None, Option(help="0 by default.", metavar="N", rich_help_panel=WHAT)]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        help="A setting, such as logits.steps=20 or training.budget=5000. Repeatable.",
        metavar="KEY=VALUE",
        rich_help_panel=WHAT,
    ),
]
Device = Annotated[
    str, Option(help="auto, cpu, cuda or cuda:N.", metavar="NAME", rich_help_panel=WHERE)
]
Precision = Annotated[
    str, Option(help="auto, fp32 or bf16. Scoring is fp32.", metavar="NAME", rich_help_panel=WHERE)
]
Cache = Annotated[
    Path | None,
    Option(
        help="The folder of finished work; by default in the user's cache.",
        envvar="BENCHMARK_CACHE",
        metavar="DIR",
        rich_help_panel=WHERE,
    ),
]
DryRun = Annotated[bool, Option("--dry-run", help="List the work and the downloads, and stop.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed. The others are left to the profile and the experiment."""
    return {name: value for name, value in options.items() if value is not None}
