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
        "changes": [
            {name: None if pd.isna(value) else value for name, value in asdict(change).items()}
            for change in verdict.changes
        ],
    }
    return json.dumps(fields, indent=1, allow_nan=False) + "\n"
