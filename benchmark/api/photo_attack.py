"""Which attack `benchmark attack` uses when none is named. docs/photos.md has the measurements."""

from collections.abc import Callable, Sequence

from benchmark.experiments.layers import merge_settings
from benchmark.parsing import parse_override
from benchmark.runner.plan import Plan

ITERATIVE, UNTARGETED = "s4st@steps=400", "dim"
MAX_PHOTOS = 30
"""For each generator. With more, S4ST takes over three times as long as training it."""
GENERATOR_SETTINGS = {"lfaa-plus", "training", "recipe"}


def plan_default_attack(
    plan_for: Callable[[str | None], Plan], overrides: Sequence[str]
) -> tuple[Plan, str]:
    """Return a targeted attack's plan, and why it was chosen. `plan_for(None)` plans LFAA+."""
    layers = [*map(parse_override, overrides)]
    overridden = {name for layer in layers for name in layer}
    if "s4st" in overridden and "attacks" not in overridden:
        attack = "s4st" if "steps" in merge_settings(layers, "s4st") else ITERATIVE
        return plan_for(attack), "Using S4ST, since you gave settings for it."
    plan = plan_for(None)
    if "attacks" in overridden:
        return plan, ""
    if plan.protocol.train_data or plan.protocol.generators or overridden & GENERATOR_SETTINGS:
        return plan, "Using LFAA+, since you gave options for a generator."
    if not plan.training and not plan.rows[0].reason:
        return plan, "Using LFAA+, which ships a generator for this target."
    if plan.training and len(plan.selection.pairs) > MAX_PHOTOS * len(plan.training):
        return plan, (
            f"Using LFAA+, since training it is quicker for over {MAX_PHOTOS} photos. "
            f"For stronger transfer, add --attack {ITERATIVE}."
        )
    return plan_for(ITERATIVE), (
        "Using S4ST, since no generator ships for this target, surrogate and ε, and one trained "
        "now would transfer less."
    )
