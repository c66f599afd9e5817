"""The `benchmark` command, and how it fails: with one line and exit status 2."""

import sys
from io import TextIOWrapper
from typing import NoReturn, cast

import typer

from benchmark.cli.attack import attack
from benchmark.cli.check import check
from benchmark.cli.command import StrictCommand
from benchmark.cli.listing import listing
from benchmark.cli.process import tune_process
from benchmark.cli.report import report
from benchmark.cli.run import run
from benchmark.cli.score import score
from benchmark.cli.train import train
from benchmark.console import say
from benchmark.errors import BenchmarkError, is_out_of_memory

INTERRUPTED = 130
"""The status that Typer returns after Ctrl-C."""
NETWORK_COMMANDS = "run", "attack", "score", "train"

app = typer.Typer(
    help="Measure how well targeted attacks transfer. Start with: benchmark run --table 2",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, attack, score, train, report, check):
    app.command(cls=StrictCommand)(command)
app.command("list", cls=StrictCommand)(listing)


def main() -> NoReturn:
    # Every table has an ε, which the encoding of a redirected output may lack, as on Windows.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="surrogateescape")
    if sys.argv[1:2] and sys.argv[1] in NETWORK_COMMANDS:
        tune_process()
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="benchmark", standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.")
    except Exception as error:
        # This comes first, since a file that couldn't be loaded for lack of memory isn't damaged.
        if is_out_of_memory(error):
            _fail("Out of memory. Free some, and the same command carries on from here.")
        if isinstance(error, BenchmarkError | OSError):
            _fail(str(error))
        raise
    if status == INTERRUPTED:
        say("Interrupted. The same command carries on from here.")
    sys.exit(status or 0)


def _fail(message: str) -> NoReturn:
    say(f"Error: {' '.join(message.splitlines())}", "red")
    sys.exit(2)
