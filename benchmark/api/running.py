from pathlib import Path
from typing import Any

import pandas as pd

from benchmark.api.job import Job, run_folder
from benchmark.api.objects import attack_name, model_name
from benchmark.experiments.files import read_experiment
from benchmark.models.torch_state import default_torch_state
from benchmark.report.folder import SUMMARY
from benchmark.runner.context import RunContext


@default_torch_state()
def run(
    experiment: str = "table2",
    profile: str = "quick",
    *,
    out: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    weights: Path | None = None,
    **fields: Any,
) -> pd.DataFrame:
    """Do what `benchmark run` does: write the run's folder. Return its summary.csv.

    `fields` are those of an experiment file, such as `attacks=["lfaa"]` or `logits={"steps": 20}`.
    `attacks` may hold functions and `Attack`s, and `surrogates` and `victims` may hold modules.
    """
    chosen = read_experiment(experiment)
    folder = run_folder(Path(out) if out else None, f"{Path(experiment).stem}-{profile}")
    context = RunContext.create(device, precision, weights=weights)
    for key, values in fields.items():
        if key in ("attacks", "surrogates", "victims") and isinstance(values, list | tuple):
            name = attack_name if key == "attacks" else model_name
            fields[key] = [name(value, context) for value in values]
    job = Job.create(context, chosen, profile, fields)
    arguments = [repr(experiment), repr(profile), *(f"{k}={v!r}" for k, v in fields.items())]
    table = job.run(job.plan(), folder, f"benchmark.api.run({', '.join(arguments)})")
    return pd.read_csv(folder / SUMMARY) if table else pd.DataFrame()
