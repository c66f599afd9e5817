"""A result as JSON, with null for what wasn't measured."""

import json
from dataclasses import asdict

import pandas as pd

from benchmark.gate.result import CheckResult

FORMAT = 1


def render(result: CheckResult) -> str:
    fields = {
        "format": FORMAT,
        "gate": result.gate,
        "outcome": result.outcome.name.lower(),
        "problems": result.problems,
        "notes": result.notes,
        "tolerances": result.tolerances,
        "changes": [_without_nan(asdict(change)) for change in result.changes],
        "requirements": [
            _without_nan(asdict(found) | {"missed": found.is_missed})
            for found in result.requirements
        ],
    }
    return json.dumps(fields, indent=1, allow_nan=False) + "\n"


def _without_nan(fields: dict[str, object]) -> dict[str, object]:
    return {name: None if pd.isna(value) else value for name, value in fields.items()}
