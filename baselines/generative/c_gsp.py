from torch import Tensor

from benchmark.attack.generative import GenerativeAttack
from benchmark.training.generator_recipe import GeneratorRecipe, StandardRecipe


class CGSP(GenerativeAttack):
    """A conditional generator whose smoothed pattern, scaled to ε, is added to the image.

    Yang et al., Boosting Transferability of Targeted Adversarial Examples via Hierarchical
    Generative Networks, ECCV 2022. https://arxiv.org/abs/2107.01809
    """

    title = "C-GSP"

    smooth: bool = True
    training: GeneratorRecipe = StandardRecipe(lr=2e-4)

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return images + eps * pattern
