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

    Trials on one image (several targets, or several victims) aren't independent, so an image
    counts as one trial however often it appears. That errs on the wide side.
    """
    share, trials = float(hits.mean()), images.nunique()
    shrink = 1 + Z**2 / trials
    centre = (share + Z**2 / (2 * trials)) / shrink
    radius = Z * math.sqrt(share * (1 - share) / trials + (Z / (2 * trials)) ** 2) / shrink
    return Rate(100 * share, 100 * max(0, centre - radius), 100 * min(1, centre + radius))
