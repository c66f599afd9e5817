"""A leaderboard's rows: each attack with as many steps as each number of gradient passes allows."""

import math
from collections.abc import Sequence

from benchmark.attack.interface import SteppedAttack
from benchmark.parsing import split_name


def names_at(
    passes: Sequence[int], name: str, attack: SteppedAttack, keeps_step: bool
) -> list[str]:
    """Return names such as `dim@steps=20`. An attack gets one step even if that takes more."""
    base, settings = split_name(name)
    names = []
    for updates in sorted({max(1, count // attack.passes_per_step()) for count in passes}):
        added = [f"steps={updates + attack.setup_steps}"]
        # With too few steps of the authors' size, an attack couldn't use all of ε.
        if updates * attack.step_share() < 1 and not keeps_step:
            added.append(f"step={math.ceil(1000 / updates) / 1000:g}")
        names.append(f"{base}@{','.join([*settings, *added])}")
    return names
