"""Results go to standard output; progress and problems to standard error."""

from rich.console import Console

# Markup is off, so that a name with brackets in it stays as it was typed.
results = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(line: str, style: str = "") -> None:
    messages.print(line, style=style, soft_wrap=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
