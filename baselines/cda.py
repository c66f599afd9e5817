from torch import Tensor

from benchmark.attack.fields import BatchSize, Positive
from benchmark.attack.generative import GenerativeAttack


class CDA(GenerativeAttack):
    """One generator for each target, which paints a whole image, not a perturbation.

    Naseer et al., Cross-Domain Transferability of Adversarial Perturbations, NeurIPS 2019.
    https://arxiv.org/abs/1905.11736
    """

    title = "CDA"

    conditional: bool = False
    batch: BatchSize = 15
    lr: Positive = 2e-4

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return (pattern + 1) / 2
