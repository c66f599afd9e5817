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
    """In percent."""

    value: float
    low: float
    high: float


def rate(hits: ArrayLike, images: ArrayLike, confidence: float = 95) -> Rate:
    """Wilson's interval, on the number of independent trials that would vary as much.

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
    """How far one rate lies above another on the same pairs, in points."""
    gains, z = np.asarray(hits, float) - np.asarray(others, float), _quantile(confidence)
    centre, variance, _ = _resampled(gains, images, (-1, 1), z)
    radius = z * math.sqrt(variance)
    low, high = max(-1, centre - radius), min(1, centre + radius)
    return Rate(100 * fmean(gains.tolist()), 100 * low, 100 * high)


def _resampled(
    scores: np.ndarray, images: ArrayLike, extremes: tuple[int, int], z: float
) -> tuple[float, float, int]:
    """The mean score, its variance when images are resampled, and the number of images.

    A handful of images, or ones that all score alike, would seem not to vary at all. So z²/2
    made-up images at each extreme join them, as in Agresti and Coull's interval.
    """
    image, names = pd.factorize(np.asarray(images))
    count, made_up = len(names), z**2 / 2
    weights = np.bincount(image) * count / len(image)
    means = np.bincount(image, scores) / np.bincount(image)
    total = count + 2 * made_up
    # fsum gives the same digits on every machine, whatever order NumPy would add in.
    centre = (math.fsum((weights * means).tolist()) + made_up * sum(extremes)) / total
    squares = math.fsum(((weights * (means - centre)) ** 2).tolist())
    squares += made_up * math.fsum((extreme - centre) ** 2 for extreme in extremes)
    return centre, squares / total**2, count


def _quantile(confidence: float) -> float:
    return NormalDist().inv_cdf(0.5 + confidence / 200)
