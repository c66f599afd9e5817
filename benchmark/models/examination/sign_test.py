"""Whether one way of running a model is better than another, on the same images."""

from scipy.special import bdtrc
from torch import Tensor

LEVEL = 0.01


def clearly_better(scores: Tensor, others: Tensor) -> bool:
    """Return the result of a one-sided sign test on a score for each image."""
    wins, losses = int((scores > others).sum()), int((scores < others).sum())
    return wins > 0 and bool(bdtrc(wins - 1, wins + losses, 0.5) < LEVEL)
