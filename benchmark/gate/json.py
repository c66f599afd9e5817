"""A verdict as JSON, with null for what wasn't measured."""

import json
from dataclasses import asdict

import pandas as pd

from benchmark.gate.verdict import Verdict

FORMAT = 1


def render(verdict: Verdict) -> str:
    fields = {
        "format": FORMAT,
        "gate": verdict.gate,
        "outcome": verdict.outcome.name.lower(),
        "problems": verdict.problems,
        "notes": verdict.notes,
        "tolerances": verdict.tolerances,
        "changes": [_without_nan(asdict(change)) for change in verdict.changes],
        "requirements": [
            _without_nan(asdict(found) | {"missed": found.is_missed})
            for found in verdict.requirements
        ],
    }
    return json.dumps(fields, indent=1, allow_nan=False) + "\n"


def _without_nan(fields: dict[str, object]) -> dict[str, object]:
    return {name: None if pd.isna(value) else value for name, value in fields.items()}
