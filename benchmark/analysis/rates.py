"""A success rate, the difference of two, and their intervals.

The trials on one image (several targets, or several victims) aren't independent, so it is images
that are resampled. The variance of that resampling has a closed form, which needs no seed.
"""

import math
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


class Rate(NamedTuple):
    """A rate and the ends of its confidence interval, in percent."""

    value: float
    low: float
    high: float


def rate(hits: ArrayLike, images: ArrayLike, confidence: float = 95) -> Rate:
    """Return the rate with Wilson's interval, using the effective sample size.

    `hits` has an entry for each pair: whether it succeeded, or on what share of the victims.
    """
    scores, z = np.asarray(hits, float), _quantile(confidence)
    share = fmean(scores.tolist())
    middle, variance, count = _resampled(scores, images, (0, 1), z)
    trials = count * middle * (1 - middle) / (variance * (count + z**2))
    shrink = 1 + z**2 / trials
    centre = (share + z**2 / (2 * trials)) / shrink
    radius = z * math.sqrt(share * (1 - share) / trials + (z / (2 * trials)) ** 2) / shrink
    return Rate(100 * share, 100 * max(0, centre - radius), 100 * min(1, centre + radius))


def difference(
    hits: ArrayLike, others: ArrayLike, images: ArrayLike, confidence: float = 95
) -> Rate:
    """Return the difference of two rates on the same pairs, in points."""
    gains, z = np.asarray(hits, float) - np.asarray(others, float), _quantile(confidence)
    centre, variance, _ = _resampled(gains, images, (-1, 1), z)
    radius = z * math.sqrt(variance)
    low, high = max(-1, centre - radius), min(1, centre + radius)
    return Rate(100 * fmean(gains.tolist()), 100 * low, 100 * high)


def standard_error(values: np.ndarray, images: ArrayLike) -> float:
    """Return the standard error of the mean of `values`, clustered by image."""
    count = len(pd.unique(np.asarray(images)))
    if count < 2:
        return 0
    squares = _clustered_squares(values - values.mean(), images)
    return math.sqrt(squares * count / (count - 1)) / len(values)


def _resampled(
    scores: np.ndarray, images: ArrayLike, extremes: tuple[int, int], z: float
) -> tuple[float, float, int]:
    """Return the mean score, its variance when images are resampled, and the number of images.

    A handful of images, or ones that all score alike, would seem not to vary at all. So z²/2
    made-up images at each extreme join them, as in Agresti and Coull's interval.
    """
    count, made_up = len(pd.unique(np.asarray(images))), z**2 / 2
    total = count + 2 * made_up
    centre = (count * fmean(scores.tolist()) + made_up * sum(extremes)) / total
    squares = _clustered_squares(scores - centre, images) * (count / len(scores)) ** 2
    squares += made_up * math.fsum((extreme - centre) ** 2 for extreme in extremes)
    return centre, squares / total**2, count


def _clustered_squares(residuals: np.ndarray, images: ArrayLike) -> float:
    """Sum each image's residuals, and return the sum of the squares of those sums."""
    sums = np.bincount(pd.factorize(np.asarray(images))[0], residuals)
    # fsum gives the same digits on every machine, whatever order NumPy would add in.
    return math.fsum((sums**2).tolist())


def _quantile(confidence: float) -> float:
    return NormalDist().inv_cdf(0.5 + confidence / 200)
