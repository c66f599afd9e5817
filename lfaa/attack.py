from torch import Tensor

from benchmark.attack.fields import Positive
from benchmark.attack.generative import GenerativeAttack
from benchmark.gaussian import Padding
from lfaa.frequency import Sigma, low_pass


class LFAA(GenerativeAttack):
    """Replaces an image's high frequencies with a generated pattern.

    Equation 4 of the paper: x_adv = clip_ε(G(x, c) + W ∗ x).
    """

    title = "LFAA"

    k: Sigma = 4
    """The σ of W."""
    border: Padding = "reflect"
    """How the image is padded for W. Zeros darken its edges."""
    reach: Positive = 2
    """The range of G, in units of ε. Above 1, G can make up for the detail that W removed."""
    smooth: bool = True

    def compose(self, images: Tensor, pattern: Tensor, eps: float) -> Tensor:
        return self.reach * eps * pattern + low_pass(images, self.k, self.border)
