"""`benchmark report`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark.console import results
from benchmark.errors import unknown


def report(
    runs: Annotated[list[Path], Argument(help="Folders written by `run`.", metavar="RUN...")],
    kind: Annotated[
        str | None,
        Option("--format", help="html, md, csv or tex; by default --out's suffix.", metavar="NAME"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="The file to write; by default, print. X.md gets SVG charts in X-charts/.",
            metavar="PATH",
        ),
    ] = None,
) -> None:
    """Show finished runs again, in the terminal or as a file."""
    from benchmark.analysis.run import Run
    from benchmark.report import terminal
    from benchmark.report.document import Report
    from benchmark.report.folder import FORMATS, write

    if out and (out.is_dir() or not (kind or out.suffix)):
        out /= f"report.{kind or 'html'}"
    kind = kind or (out.suffix.removeprefix(".").lower() if out else None)
    if kind is not None and kind not in FORMATS:
        raise unknown("format", kind, FORMATS)
    document = Report([Run.open(folder) for folder in runs])
    if kind is None:
        results.print(*(terminal.render(section.table) for section in document.sections.values()))
    elif out:
        write(document, kind, out)
        results.print(f"Wrote {out}", soft_wrap=True)
    else:
        sys.stdout.write(FORMATS[kind](document))
