"""Whether a generator's training has converged, from the learning curve on its card."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from benchmark.analysis.manifest import RowInfo

MAX_GAIN = 3
"""A generator has converged if the last doubling of its training gained fewer points."""


def last_gain(row: RowInfo) -> float | None:
    """Return the largest such gain among a row's generators, or None if a curve is too short."""
    gains = [_last_gain(card) for card in row.generators]
    return None if None in gains else max(filter(None, gains), default=0)


def has_converged(row: RowInfo) -> bool:
    gain = last_gain(row)
    return gain is not None and gain < MAX_GAIN


def _last_gain(card: Mapping[str, Any]) -> float | None:
    curve = card["curve"]
    # A check comes at the end of a step, so it may be slightly past the halfway point.
    first_half = [point for point in curve if point["seen"] <= 0.51 * curve[-1]["seen"]]
    if not first_half:
        return None
    return fmean(curve[-1]["success"].values()) - fmean(first_half[-1]["success"].values())
