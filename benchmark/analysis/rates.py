"""A success rate and its 95% interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

import pandas as pd

Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    """In percent."""

    value: float
    low: float
    high: float


def rate(hits: pd.Series, images: pd.Series) -> Rate:
    """Wilson's interval, which stays honest at 0% and 100%.

    Trials on one image (several targets, or several victims) aren't independent. So they count
    as the number of independent trials that would vary as much as the images' totals do.
    """
    share = float(hits.mean())
    by_image = (hits - share).groupby(images).sum()
    variance = float((by_image**2).sum()) / len(hits) ** 2
    trials = share * (1 - share) / variance if variance > 1e-15 else len(by_image)
    trials = min(trials, len(hits))

    centre = (share + Z**2 / (2 * trials)) / (1 + Z**2 / trials)
    radius = Z * math.sqrt(share * (1 - share) / trials + (Z / (2 * trials)) ** 2)
    radius /= 1 + Z**2 / trials
    return Rate(100 * share, 100 * max(0, centre - radius), 100 * min(1, centre + radius))
