from torch import Tensor

from baselines.iterative.logits import Logits
from benchmark.attack.interface import Batch
from benchmark.attack.losses import cross_entropy


class CE(Logits):
    """The Logits paper's baseline: the same steps, on normalised gradients of cross-entropy."""

    title = "CE"

    normalise: bool = True

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return batch.goal_loss(cross_entropy, logits)
