from baselines.iterative.loop import IterativeAttack


class MIFGSM(IterativeAttack):
    """Ten sign steps of ε/10 along the momentum of normalised gradients.

    Dong et al., Boosting Adversarial Attacks with Momentum, CVPR 2018.
    https://arxiv.org/abs/1710.06081
    """

    title = "MI-FGSM"
