"""`benchmark check`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from benchmark.console import results
from benchmark.errors import BenchmarkError
from benchmark.files import check_writable, write_atomically


def check(
    run: Annotated[Path, Argument(help="A folder written by `run`.", metavar="RUN")],
    baseline: Annotated[
        Path | None, Option(help="The run to compare it with.", metavar="RUN")
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(help="A bound such as clean_accuracy=90. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    gate: Annotated[
        str | None,
        Option(
            help="suite: did an attack get weaker? model: did a victim get easier to attack? "
            "The default is model with --require, and suite otherwise.",
            metavar="NAME",
        ),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        Option(help="Such as success=2 or z=3. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="The folder for check.json and check.xml; by default RUN.", metavar="DIR"),
    ] = None,
) -> None:
    """Check a run against a baseline or bounds. Exits 0 (pass), 1 (fail) or 2 (can't compare)."""
    from benchmark.analysis.run import CHECK_JSON, CHECK_XML, Run
    from benchmark.gate import json, junit, terminal
    from benchmark.gate.result import CheckResult, check_run

    gate = gate or ("model" if require else "suite")
    folder = out or run
    check_writable(folder)
    files = {folder / CHECK_JSON: json.render, folder / CHECK_XML: junit.render}
    for path in files:
        path.unlink(missing_ok=True)  # So an interrupted check can't leave an old pass behind.
    try:
        if not (baseline or require):
            raise BenchmarkError("Give --baseline RUN, or a bound: --require clean_accuracy=90.")
        if tolerance and not baseline:
            raise BenchmarkError("--tolerance applies to changes from a --baseline. Give one.")
        overrides, bounds = _numbers("--tolerance", tolerance), _numbers("--require", require)
        result = check_run(
            Run.open(run), Run.open(baseline) if baseline else None, gate, overrides, bounds
        )
    except BenchmarkError as error:
        result = CheckResult(gate, problems=[str(error)])
    for path, render in files.items():
        write_atomically(path, render(result))
    results.print(terminal.render(result))
    results.print(f"\nWrote {' and '.join(map(str, files))}", soft_wrap=True)
    raise Exit(result.outcome.value)


def _numbers(option: str, texts: list[str] | None) -> dict[str, float]:
    numbers = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if name in numbers:
            raise BenchmarkError(f"{option} {name} is given twice, and takes one value.")
        try:
            numbers[name] = float(value.removesuffix("%"))
        except ValueError:
            raise BenchmarkError(
                f"{option} '{text}' isn't NAME=VALUE. Write it like success=2."
            ) from None
    return numbers
