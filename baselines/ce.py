from torch import Tensor

from baselines.logits import Logits
from benchmark.attack.interface import Batch
from benchmark.attack.losses import cross_entropy


class CE(Logits):
    """The control in the Logits paper: its schedule, on normalised gradients of cross-entropy."""

    title = "CE"

    normalise: bool = True

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(logits, batch.targets)
