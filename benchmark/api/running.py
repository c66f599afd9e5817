from pathlib import Path
from typing import Any

import pandas as pd
import torch

from benchmark.api.objects import attack_name, model_name
from benchmark.api.series import Series
from benchmark.experiments.files import read_experiment
from benchmark.models.torch_state import default_torch_state
from benchmark.report.folder import SUMMARY
from benchmark.runner.context import RunContext


@default_torch_state()
def run(
    experiment: str | Path = "table2",
    profile: str = "quick",
    *,
    out: str | Path | None = None,
    export: str | Path | None = None,
    device: str | torch.device = "auto",
    precision: str = "auto",
    weights: Path | None = None,
    **fields: Any,
) -> pd.DataFrame:
    """Do what `benchmark run` does: write the run's folder. Return its summary.csv.

    `fields` are an experiment's settings, such as `attacks=["lfaa"]` or `logits={"steps": 20}`.
    `attacks` may hold functions and `Attack`s, and `surrogates` and `victims` may hold modules.
    `eps` and `seed` may be lists.
    """
    experiment = str(experiment)
    chosen = read_experiment(experiment)
    context = RunContext.create(device, precision, weights=weights)
    for key, values in fields.items():
        if key in ("attacks", "surrogates", "victims") and isinstance(values, list | tuple):
            name = attack_name if key == "attacks" else model_name
            fields[key] = [name(value, context) for value in values]
    folders = (Path(folder) if folder else None for folder in (out, export))
    series = Series.create(context, chosen, profile, fields, None, experiment, *folders)
    arguments = [repr(experiment), repr(profile), *(f"{k}={v!r}" for k, v in fields.items())]
    report = series.run(series.plan(), f"benchmark.api.run({', '.join(arguments)})")
    return pd.read_csv(series.folder / SUMMARY) if report else pd.DataFrame()
