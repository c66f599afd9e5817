from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.generators.architecture import Architecture
from benchmark.generators.network import Network
from benchmark.training.generator_recipe import GeneratorRecipe, StandardRecipe


class CDA(GenerativeAttack):
    """One generator for each target, whose output is a whole image and not a perturbation.

    Naseer et al., Cross-Domain Transferability of Adversarial Perturbations, NeurIPS 2019.
    https://arxiv.org/abs/1905.11736
    """

    title = "CDA"

    generator: Architecture = Network(conditional=False)
    training: GeneratorRecipe = StandardRecipe(batch=15, lr=2e-4)

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return (pattern + 1) / 2
