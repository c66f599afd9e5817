"""The paper's claims with their verdicts, and the evidence for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.analysis.claims import Claim, read_claims
from benchmark.analysis.convergence import MAX_GAIN, last_gain
from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.rates import Rate
from benchmark.analysis.verdicts import (
    Comparison,
    Finding,
    Rows,
    Verdict,
    findings,
    is_texture,
    verdict,
)
from benchmark.report.text import names
from benchmark.report.text.names import count, join, signed

VERDICTS = {
    Verdict.HOLDS: "Holds",
    Verdict.FAILS: "Doesn't hold",
    Verdict.TOO_CLOSE: "Too close to call",
    Verdict.NOT_SETTLED: "Not settled",
    Verdict.NOT_MEASURED: "Not measured",
}
PAPER_WIDTH = 64
VERDICT_RULE = (
    "A verdict is about the direction of a lead on the same images, and not about its size. "
    "A claim holds if every lead's interval lies above zero, and doesn't if any lies below. "
    "The comparison least favourable to the claim is shown. "
    "A comparison of generators is not settled until each has converged: the last doubling of its "
    f"training must gain under {MAX_GAIN} points on held-out photos. "
    "A stand-in never settles a claim."
)


@dataclass(frozen=True)
class Evidence:
    rates: str
    """The two attacks that are compared, each with its rate."""
    lead: Rate
    result: str
    quoted_lead: float | None
    quoted: str
    basis: str
    stand_in: str
    verdict: Verdict
    conditions: list[str]
    """What limits the verdict, as phrases that can follow it."""
    size: str
    """Our figure beside the paper's, if it has one."""
    size_differs: bool
    """Whether the paper's figure lies outside our interval."""


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    verdict: Verdict
    stand_in: Verdict | None
    """The verdict on a substitute setup, if no run has the paper's own."""
    evidence: list[Evidence]

    @property
    def words(self) -> str:
        """The verdict with its conditions, as in "Holds. Tested with narrow generators"."""
        words = VERDICTS[self.verdict]
        if self.stand_in is not None:
            words = f"Not measured. On our stand-ins: {VERDICTS[self.stand_in].lower()}"
        elif self.verdict == Verdict.HOLDS and any(found.size_differs for found in self._counted):
            words += " in direction only"
        elif self.verdict == Verdict.NOT_SETTLED:
            words += " until training converges"
        conditions = [condition for found in self._counted for condition in found.conditions]
        return f"{words}. Tested {join(conditions)}" if conditions else words

    @property
    def size(self) -> str:
        """The size in the comparison that decides the verdict."""
        deciding = min(self._counted, key=lambda found: found.verdict, default=None)
        return deciding.size if deciding else ""

    @property
    def _counted(self) -> list[Evidence]:
        return [
            found for found in self.evidence if bool(found.stand_in) == (self.stand_in is not None)
        ]

    @property
    def why_no_evidence(self) -> str:
        return "" if self.evidence else "Its run lacks an attack or the victims that it needs."


@dataclass(frozen=True)
class Scorecard:
    judgements: list[Judgement]
    """One for each claim whose experiment was run."""
    not_run: list[Claim]

    @property
    def tally(self) -> dict[Verdict, int]:
        counts = Counter(judgement.verdict for judgement in self.judgements)
        counts[Verdict.NOT_MEASURED] += len(self.not_run)
        return {verdict: counts[verdict] for verdict in VERDICTS}


def scorecard(runs: Sequence[PairResults]) -> Scorecard | None:
    """Return None if the paper makes no claim about any of these runs' experiments."""
    runs = [results for results in runs if results.manifest.protocol.goal == "targeted"]
    claims, ran = read_claims(), {results.manifest.experiment for results in runs}
    judgements = [_judge(claim, runs) for claim in claims if claim.experiment in ran]
    not_run = [claim for claim in claims if claim.experiment not in ran]
    return Scorecard(judgements, not_run) if judgements else None


def _judge(claim: Claim, runs: Sequence[PairResults]) -> Judgement:
    found = findings(claim, runs)
    own = verdict(found)
    stand_in = verdict(found, stand_in=True) if found and own == Verdict.NOT_MEASURED else None
    return Judgement(claim, own, stand_in, [_evidence(claim, finding) for finding in found])


def _evidence(claim: Claim, finding: Finding) -> Evidence:
    manifest, found = finding.manifest, finding.comparison

    def side(rows: Rows) -> str:
        return names.label(manifest, rows[0]) if rows else "clean images"

    ahead, behind = claim.pooled or (side(found.ahead), side(found.behind))
    first, second = found.quoted
    quoted_lead = None if first is None or second is None else first - second
    if quoted_lead is not None:
        quoted = f"{signed(quoted_lead)} points on the same victims"
    else:
        quoted = claim.quoted if first is None else f"{first:.1f}% on the same victims"
    size, size_differs = _size(found)
    start = names.crafted_on(manifest, finding.surrogate)
    rates = f"{ahead} {found.rates[0]:.1f}%, {behind} {found.rates[1]:.1f}%"
    return Evidence(
        rates=names.heading(f"{start}: {rates}" if start else rates),
        lead=found.lead,
        result=f"{signed(found.lead.value)} points "
        f"({names.level(manifest)} interval {names.signed_interval(found.lead, 1)})",
        quoted_lead=quoted_lead,
        quoted=quoted,
        basis=_basis(claim, finding),
        stand_in="; ".join(finding.stand_ins),
        verdict=found.verdict,
        conditions=_conditions(claim, finding),
        size=size,
        size_differs=size_differs,
    )


def smallest_width(rows: Sequence[RowInfo]) -> int:
    """Return that of the rows' generators, or the paper's width if they have none."""
    widths = (card["settings"].get("width", PAPER_WIDTH) for r in rows for card in r.generators)
    return min(widths, default=PAPER_WIDTH)


def _conditions(claim: Claim, finding: Finding) -> list[str]:
    manifest, rows = finding.manifest, finding.comparison.ahead + finding.comparison.behind
    textures = any(is_texture(manifest, row) for row in rows)
    victims = [name for name in claim.victims if name != finding.surrogate]
    lacks_victims = not claim.white_box and set(finding.victims) < set(victims)
    conditions = {
        "with textures in place of networks": textures,
        "with narrow generators": not textures and smallest_width(rows) < PAPER_WIDTH,
        "with changed settings": any(r.changed_settings for r in finding.rows if not r.generators),
        f"on {len(finding.victims)} of the paper's {len(victims)} victims": lacks_victims,
    }
    return [text for text, applies in conditions.items() if applies]


def _size(found: Comparison) -> tuple[str, bool]:
    ours, (first, second) = found.lead, found.quoted
    if first is None or (found.behind and second is None):
        return "", False
    if second is None:  # The paper gives a rate, and none for the clean images.
        theirs, figures = first - found.rates[1], f"{found.rates[0]:.1f}%, the paper's {first:.1f}%"
    else:
        theirs = first - second
        figures = f"{signed(ours.value)} points, the paper's {signed(theirs)}"
    return f"Ours {figures}.", not ours.low <= theirs <= ours.high


def _basis(claim: Claim, finding: Finding) -> str:
    manifest, found = finding.manifest, finding.comparison
    victims = {names.model(manifest, v): manifest.models[v].notes for v in finding.victims}
    # A rival that was weakened is no longer the closest one, but must still be named.
    rows = *found.ahead, *found.behind, *(row for row in finding.rows if not row.generators)
    attacks = {row.title: names.unlabelled_settings(row) for row in rows}
    everyone = [*attacks.items(), *victims.items()]
    changed = names.grouped((names.variant(changes), who) for who, changes in everyone if changes)
    listed = "; ".join(f"{join(who)} ({what})" for what, who in changed.items())
    pairs = count(manifest.pairs, "pair")
    measured = names.heading(f"{names.METRICS[claim.metric]} on {join(victims)}, over {pairs}.")
    sentences = [measured]
    if changed:
        sentences.append(f"Not the authors' settings: {listed}.")
    if found.unconverged:
        gains = join(_gain(manifest, row) for row in found.unconverged)
        sentences.append(f"On the learning curves, the last doubling gained {gains}.")
    return " ".join(sentences)


def _gain(manifest: Manifest, row: RowInfo) -> str:
    gain = last_gain(row)
    amount = "an unknown amount" if gain is None else f"up to {gain:.0f} points"
    return f"{amount} for {names.label(manifest, row)}"
