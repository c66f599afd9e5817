"""The checks for gradient masking, which makes a model look robust to gradient-based attacks."""

CHECKS = {
    "random_output": "its output changes from call to call, which misleads attacks",
    "no_gradient": "no gradient reaches its input",
    "zero_gradient": "its gradient is zero",
    "saturated_softmax": "its logits are so far apart that cross-entropy has no gradient",
    "wrong_gradient": "its gradient doesn't predict how its output changes",
    "inner_optimisation": "its forward pass takes gradients of its own",
    "square_beats_gradients": "an attack without gradients beats those that use them",
    "transfer_beats_gradients": "attacks on another model beat those that use its own gradient",
}
TOLERANCE = 0.2
"""The points of accuracy by which another attack may beat the gradient-based ones (AutoAttack)."""


def describe(victim: str, check: str) -> str:
    return f"{victim} fails the masking check {check}: {CHECKS[check]}."
