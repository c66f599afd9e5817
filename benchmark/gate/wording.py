"""The words that the terminal and JUnit share."""

from collections import Counter

from benchmark.gate.requirements import Requirement
from benchmark.gate.verdict import Outcome, Verdict


def headline(verdict: Verdict) -> str:
    if verdict.outcome == Outcome.CANT_COMPARE:
        return f"Can't compare ({verdict.gate} gate)"
    tally = Counter[str](change.status for change in verdict.changes)
    counts = []
    if verdict.changes:
        counts.append(
            "{regressed} regressed, {improved} improved, {steady} steady".format_map(tally)
        )
    if total := len(verdict.requirements):
        counts.append(f"{total - len(verdict.missed)} of {total} requirements met")
    return f"{verdict.outcome.name.capitalize()} ({verdict.gate} gate): {'; '.join(counts)}"


def describe_requirement(found: Requirement) -> str:
    return f"{found.measure} of {found.subject} is {found.value:.1f}%, and must be {found.wanted}."


def printable(text: str) -> str:
    """With control characters spelt out: XML can't hold them, and a terminal would obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
