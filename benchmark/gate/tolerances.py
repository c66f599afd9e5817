"""The gates' default tolerances. docs/gate.md says how they are used."""

import math
from collections.abc import Mapping

from benchmark.errors import BenchmarkError, unknown

# A name is that of a measure, in the measure's unit, except:
#   z            the standard errors that a limit allows for noise;
#   pairs        no run is allowed more noise than this many independent pairs would have;
#   retrained_*  replaces a measure's tolerance in a row whose generators' files differ.
TOLERANCES: dict[str, dict[str, float]] = {
    "suite": {
        "z": 3.5,
        "pairs": 80,
        "success": 3,
        "kept_success": 5,
        "margin": 0.25,
        "linf": 0.5,
        "rms": 0.2,
        "clean_flips": 0,
        "clean_drift": 0.05,
        "retrained_success": 15,
        "retrained_kept_success": 10,
        "retrained_margin": 3.5,
        "retrained_rms": 1,
    },
    "model": {
        "z": 3,
        "pairs": 80,
        "success": 1,
        "accuracy": 1,
        "robust_accuracy": 1,
        "clean_accuracy": 0.5,
        "retrained_success": 15,
        "retrained_accuracy": 15,
    },
}


def tolerances_of(gate: str, overrides: Mapping[str, float] | None = None) -> dict[str, float]:
    if gate not in TOLERANCES:
        raise unknown("gate", gate, TOLERANCES)
    for name, value in (overrides or {}).items():
        if name not in TOLERANCES[gate]:
            raise unknown(f"{gate} tolerance", name, TOLERANCES[gate])
        if not 0 <= value < math.inf:
            raise BenchmarkError(f"The tolerance '{name}' is {value}. Give a finite number from 0.")
    return {**TOLERANCES[gate], **(overrides or {})}
