"""`benchmark check`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from benchmark.cli.console import results
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically


def check(
    run: Annotated[Path, Argument(help="A folder written by `run`.", metavar="RUN")],
    baseline: Annotated[Path, Option(help="The run to compare it with.", metavar="RUN")],
    gate: Annotated[
        str,
        Option(
            help="suite: did an attack get weaker? model: did a victim get easier to attack?",
            metavar="NAME",
        ),
    ] = "suite",
    tolerance: Annotated[
        list[str] | None,
        Option(help="Such as success=2 or z=3. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="The folder for check.json and check.xml; by default RUN.", metavar="DIR"),
    ] = None,
) -> None:
    """Compare a run with a baseline. Exits 0 for a pass, 1 for a regression, 2 if it can't."""
    from benchmark.analysis.run import CHECK_JSON, CHECK_XML, Run
    from benchmark.gate import json, junit, terminal
    from benchmark.gate.verdict import Verdict, judge

    check_writable(folder := out or run)
    files = {folder / CHECK_JSON: json.render, folder / CHECK_XML: junit.render}
    for path in files:
        path.unlink(missing_ok=True)  # Not even a kill leaves an earlier pass behind.
    try:
        overrides = dict(map(_parse_tolerance, tolerance or ()))
        verdict = judge(Run.open(run), Run.open(baseline), gate, overrides)
    except BenchmarkError as error:
        verdict = Verdict(gate, problems=[str(error)])
    for path, render in files.items():
        write_atomically(path, render(verdict))
    results.print(terminal.render(verdict))
    results.print(f"\nWrote {' and '.join(map(str, files))}", soft_wrap=True)
    raise Exit(verdict.outcome.value)


def _parse_tolerance(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise BenchmarkError(
            f"--tolerance '{text}' isn't NAME=VALUE. Write it like success=2."
        ) from None
