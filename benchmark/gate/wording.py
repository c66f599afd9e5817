"""The words that the terminal and JUnit share."""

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
    return f"{found.measure} of {found.subject} is {found.value:.1f}%, and must be {found.wanted}."


def printable(text: str) -> str:
    """With control characters spelt out: XML can't hold them, and a terminal would obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
