from baselines.iterative.loop import IterativeAttack
from benchmark.attack.fields import Odd


class TIM(IterativeAttack):
    """Momentum on blurred gradients, which stand for those of many shifted images.

    Dong et al., Evading Defenses to Transferable Adversarial Examples by Translation-Invariant
    Attacks, CVPR 2019. https://arxiv.org/abs/1904.02884
    """

    title = "TIM"

    kernel: Odd = 15
