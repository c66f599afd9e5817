"""Text that the terminal and JUnit outputs share."""

from collections import Counter

from benchmark.gate.requirements import Requirement
from benchmark.gate.result import CheckResult, ExitStatus


def headline(result: CheckResult) -> str:
    if result.outcome == ExitStatus.CANT_COMPARE:
        return f"Can't compare ({result.gate} gate)"
    tally = Counter[str](change.status for change in result.changes)
    counts = []
    if result.changes:
        counts.append(
            "{regressed} regressed, {improved} improved, {steady} steady".format_map(tally)
        )
    if total := len(result.requirements):
        counts.append(f"{total - len(result.missed)} of {total} requirements met")
    return f"{result.outcome.name.capitalize()} ({result.gate} gate): {'; '.join(counts)}"


def describe_requirement(found: Requirement) -> str:
    return f"{found.measure} of {found.location} is {found.value:.1f}%, and must be {found.wanted}."


def printable(text: str) -> str:
    """Escape control characters, which XML can't hold and a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
