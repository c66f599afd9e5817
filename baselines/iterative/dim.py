from baselines.iterative.loop import IterativeAttack
from benchmark.attack.fields import Fraction, Positive, Steps


class DIM(IterativeAttack):
    """Momentum, with the input enlarged and padded on half of the steps.

    Xie et al., Improving Transferability of Adversarial Examples with Input Diversity, CVPR 2019.
    https://arxiv.org/abs/1803.06978
    """

    title = "DIM"

    steps: Steps = 20
    step: Positive = 1 / 16
    diversity: Fraction = 0.5
