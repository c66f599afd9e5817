import torch
import torch.nn.functional as F
from torch import Tensor

from baselines.iterative.diversity import enlarge_and_pad
from baselines.iterative.logits import Logits
from benchmark.attack.fields import Fraction


class RDI(Logits):
    """Logits, with the input enlarged, padded and resized back in every step.

    Zou et al., Improving the Transferability of Adversarial Examples with Resized-Diverse-Inputs,
    Diversity-Ensemble and Region Fitting, ECCV 2020. https://arxiv.org/abs/2112.06011
    The settings are those of the CFM paper's targeted baseline.
    """

    title = "RDI"

    normalise: bool = True
    diversity: Fraction = 1

    def transform(self, images: Tensor) -> Tensor:
        if torch.rand(()) >= self.diversity:
            return images
        padded = enlarge_and_pad(images, self.fill, 340, self.swapped_margins)
        return F.interpolate(padded, images.shape[-2:], mode="nearest")
