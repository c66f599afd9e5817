from pathlib import Path
from typing import Any

import pandas as pd

from benchmark.cli.measure import announce_gaps, run_folder
from benchmark.cli.progress import Meter
from benchmark.experiments.files import read_experiment
from benchmark.models.process import default_torch_state
from benchmark.report.folder import SUMMARY, publish
from benchmark.runner.execute import execute
from benchmark.runner.job import set_up
from benchmark.runner.output.record import record
from benchmark.runner.plan import make_plan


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
    """`benchmark run`: it writes the run's folder, and returns its summary.csv.

    `fields` are those of an experiment file, such as `attacks=["lfaa"]` or `logits={"steps": 20}`.
    """
    chosen = read_experiment(experiment)
    folder = run_folder(Path(out) if out else None, f"{Path(experiment).stem}-{profile}")
    plan = make_plan(*set_up(chosen, profile, fields, (), device, precision, None, weights))
    announce_gaps(plan, strict=False)
    execute(plan, Meter(plan.units).work)
    arguments = [repr(experiment), repr(profile), *(f"{k}={v!r}" for k, v in fields.items())]
    publish(record(plan, chosen, profile, f"benchmark.api.run({', '.join(arguments)})"), folder)
    return pd.read_csv(folder / SUMMARY)
