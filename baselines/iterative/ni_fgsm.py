from torch import Tensor

from baselines.iterative.loop import IterativeAttack, State


class NIFGSM(IterativeAttack):
    """MI-FGSM, with the gradient taken one momentum step ahead.

    Lin et al., Nesterov Accelerated Gradient and Scale Invariance for Adversarial Attacks,
    ICLR 2020. https://arxiv.org/abs/1908.06281
    """

    title = "NI-FGSM"

    def gradient(self, state: State) -> Tensor:
        ahead = state.images - state.step_size * self.momentum * state.velocity
        return state.gradient_at(ahead)
