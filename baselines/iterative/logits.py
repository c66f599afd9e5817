from torch import Tensor

from baselines.iterative.loop import IterativeAttack
from benchmark.attack.fields import Fraction, Odd, Positive, Steps
from benchmark.attack.interface import Batch
from benchmark.attack.losses import negative_logit


class Logits(IterativeAttack):
    """Many steps on the target's logit, whose gradient doesn't vanish as cross-entropy's does.

    Zhao et al., On Success and Simplicity: A Second Look at Transferable Targeted Attacks,
    NeurIPS 2021. https://arxiv.org/abs/2012.11207
    """

    title = "Logits"

    steps: Steps = 300
    step: Positive = 2 / 16
    normalise: bool = False
    diversity: Fraction = 0.7
    fill: Fraction = 0
    kernel: Odd = 5

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return batch.goal_loss(negative_logit, logits)
