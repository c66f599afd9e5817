from torch import Tensor

from baselines.iterative.averaging import mean
from baselines.iterative.loop import IterativeAttack, State
from baselines.iterative.rdi import RDI
from baselines.iterative.transforms import noise_like
from benchmark.attack.fields import Copies, Positive


class VMIFGSM(IterativeAttack):
    """MI-FGSM, with each gradient corrected by how the last one differed from those around it.

    Wang and He, Enhancing the Transferability of Adversarial Attacks through Variance Tuning,
    CVPR 2021. https://arxiv.org/abs/2103.15571
    """

    title = "VMI-FGSM"

    neighbours: Copies = 20
    """The number of random points around the images at which a gradient is taken."""
    radius: Positive = 1.5
    """How far a pixel of such a point can be from the image's, in units of ε."""

    def gradient(self, state: State) -> Tensor:
        images, radius = state.images, self.radius * state.batch.eps
        gradient = state.gradient_at(images)
        tuned = gradient + state.memory.get("variance", 0)
        points = (images + noise_like(images, radius) for _ in range(self.neighbours))
        state.memory["variance"] = mean(map(state.gradient_at, points)) - gradient
        return tuned

    def passes_per_step(self) -> int:
        return 1 + self.neighbours


class VTRDI(RDI, VMIFGSM):
    """VMI-FGSM's variance tuning as the CFM paper ran it: on RDI, with five neighbours."""

    title = "VT-RDI"

    neighbours: Copies = 5
