from torch import Tensor

from baselines.iterative.ce import CE
from benchmark.attack.fields import Positive
from benchmark.attack.interface import Batch
from benchmark.attack.losses import calibrated_cross_entropy


class LogitMargin(CE):
    """CE on logits divided by the top class's lead, so that its gradient doesn't vanish.

    Weng et al., Logit Margin Matters: Improving Transferable Targeted Adversarial Attack by Logit
    Calibration, IEEE TIFS 2023. https://arxiv.org/abs/2303.03680
    """

    title = "Logit-Margin"

    temperature: Positive | None = None
    """If it is set, the logits are divided by this constant instead."""

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        if self.temperature is not None:
            return super().loss(logits / self.temperature, batch)
        return batch.goal_loss(calibrated_cross_entropy, logits)
