"""The choice of loss, for attacks that their authors ran with several."""

from typing import Literal

from torch import Tensor

from baselines.iterative.logits import Logits
from benchmark.attack.interface import Batch
from benchmark.attack.losses import calibrated_cross_entropy, cross_entropy, negative_logit

OBJECTIVES = {
    "logit": negative_logit,
    "ce": cross_entropy,
    "logit-margin": calibrated_cross_entropy,
}


class AttackWithObjective(Logits):
    """The steps of Logits, on normalised gradients of the loss that `objective` names."""

    normalise: bool = True
    objective: Literal["logit", "ce", "logit-margin"] = "logit"

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return batch.goal_loss(OBJECTIVES[self.objective], logits)
