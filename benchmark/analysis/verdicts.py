"""Judging the paper's claims from recorded runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from itertools import product
from statistics import fmean

import numpy as np

from benchmark.analysis.claims import Claim
from benchmark.analysis.convergence import has_converged
from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.rates import Rate, difference
from benchmark.analysis.summary import paper
from benchmark.parsing import base_of

OUR_METHOD = "lfaa-plus"

Rows = tuple[RowInfo, ...]


class Verdict(IntEnum):
    """A claim that needs several comparisons gets the lowest of their verdicts."""

    FAILS = 0
    NOT_SETTLED = 1
    TOO_CLOSE = 2
    HOLDS = 3
    NOT_MEASURED = 4


@dataclass(frozen=True)
class Comparison:
    ahead: Rows
    behind: Rows
    """Empty for the clean images."""
    rates: tuple[float, float]
    lead: Rate
    quoted: tuple[float | None, float | None]
    """The paper's rates for the same rows and victims."""

    @property
    def unconverged(self) -> Rows:
        """In a comparison of generators with generators, those that were still improving."""
        rows = self.ahead + self.behind
        if not (self.behind and all(row.generators for row in rows)):
            return ()
        return tuple(row for row in rows if not has_converged(row))

    @property
    def verdict(self) -> Verdict:
        if self.unconverged:
            return Verdict.NOT_SETTLED
        if self.lead.low > 0:
            return Verdict.HOLDS
        return Verdict.FAILS if self.lead.high < 0 else Verdict.TOO_CLOSE


@dataclass(frozen=True)
class Finding:
    """A claim as one run measured it, from one surrogate."""

    manifest: Manifest
    surrogate: str
    victims: tuple[str, ...]
    rows: Rows
    """All that the claim compares."""
    comparison: Comparison
    """Of the comparisons that the claim needs, the least favourable."""
    stand_ins: tuple[str, ...]
    """How the setup differs from the paper's. With any entry, this doesn't settle the claim."""


def is_texture(manifest: Manifest, row: RowInfo) -> bool:
    """Whether a row's generators are one tiled pattern for each target, and not networks."""
    chosen = (attack.settings for attack in manifest.protocol.attacks if attack.name == row.attack)
    recipes = [card["settings"] for card in row.generators] or chosen
    textures = any(settings.get("generator") == "texture" for settings in recipes)
    return textures or base_of(row.attack) == OUR_METHOD


def findings(claim: Claim, runs: Sequence[PairResults]) -> list[Finding]:
    """Return one for each surrogate, from the run most like the paper's, then the largest."""
    found: dict[str, list[Finding]] = {}
    for results in runs:
        if results.manifest.experiment == claim.experiment and claim.metric in results.metrics:
            for finding in _findings(claim, results):
                found.setdefault(finding.surrogate, []).append(finding)
    return [min(candidates, key=_distance) for candidates in found.values()]


def verdict(found: Sequence[Finding], stand_in: bool = False) -> Verdict:
    """Return the verdict on the claim or, with `stand_in`, on the setups that replaced it."""
    counted = (f.comparison.verdict for f in found if bool(f.stand_ins) == stand_in)
    return min(counted, default=Verdict.NOT_MEASURED)


def _distance(finding: Finding) -> tuple[int, int, int]:
    return len(finding.stand_ins), -finding.manifest.pairs, -len(finding.victims)


def _findings(claim: Claim, results: PairResults) -> Iterator[Finding]:
    manifest = results.manifest
    for surrogate in dict.fromkeys(row.surrogate for row in manifest.rows):
        rows = [row for row in manifest.rows if row.surrogate == surrogate and not row.reason]
        ahead = _named(rows, claim.ahead)
        behind = tuple(row for row in _named(rows, claim.behind) if row not in ahead)
        if not ahead or (claim.behind and not behind):
            continue
        victims, paper_victims = _victims(claim, results, ahead[0])
        if not victims:
            continue
        absent = [name for name in (*claim.ahead, *claim.behind) if not _named(rows, [name])]
        stand_ins = {
            "textures in place of networks": any(is_texture(manifest, r) for r in ahead + behind),
            "other victims than the paper's": not paper_victims,
            "another surrogate than the paper's": surrogate not in claim.surrogates,
            f"under {claim.targets} targets": len(manifest.protocol.targets) < claim.targets,
            f"without {', '.join(absent)}": bool(absent),
            **dict.fromkeys(manifest.protocol.non_default_settings(), True),
        }
        sides = [(ahead, behind)] if claim.pooled else product(_singly(ahead), _singly(behind))
        comparisons = [_compare(claim, results, victims, *pair) for pair in sides]
        closest = min(comparisons, key=lambda found: (found.verdict, found.lead.value))
        applying = tuple(text for text, applies in stand_ins.items() if applies)
        yield Finding(manifest, surrogate, victims, ahead + behind, closest, applying)


def _named(rows: Sequence[RowInfo], names: Sequence[str]) -> Rows:
    return tuple(row for row in rows if any(fnmatchcase(row.attack, name) for name in names))


def _singly(rows: Rows) -> list[Rows]:
    return [(row,) for row in rows] if rows else [()]


def _victims(claim: Claim, results: PairResults, row: RowInfo) -> tuple[tuple[str, ...], bool]:
    """Return the victims to compare on, and whether they are the paper's."""
    if claim.white_box:
        return results.scored(row, [row.surrogate]), True
    scored = results.black_box(row, claim.victims)
    if scored == claim.victims or (scored and not claim.complete):
        return scored, True
    return results.black_box(row, claim.stand_ins) or scored, False


def _compare(
    claim: Claim, results: PairResults, victims: tuple[str, ...], ahead: Rows, behind: Rows
) -> Comparison:
    def hits(rows: Rows) -> np.ndarray:
        each = [results.hits(row, victims, claim.metric, clean=not rows) for row in rows or ahead]
        return np.asarray(np.mean(each, axis=0))

    def quoted(rows: Rows) -> float | None:
        rates = [paper(results.manifest, row, victims, claim.metric) for row in rows]
        known = [rate for rate in rates if rate is not None]
        return fmean(known) if rows and known == rates else None

    first, second = hits(ahead), hits(behind)
    return Comparison(
        ahead,
        behind,
        rates=(100 * fmean(first.tolist()), 100 * fmean(second.tolist())),
        lead=difference(first, second, results.images, results.manifest.layout.confidence),
        quoted=(quoted(ahead), quoted(behind)),
    )
