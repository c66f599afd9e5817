"""A run on disk: its manifest, and one record for each pair of image and target in each cell."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmark.analysis.manifest import FORMAT, Manifest
from benchmark.analysis.spreadsheet import read_csv, to_csv
from benchmark.errors import BenchmarkError
from benchmark.files import digest, write_atomically

MANIFEST, PREDICTIONS = "manifest.json", "predictions.csv"
CELL = ["surrogate", "attack", "victim"]
COLUMNS = {
    "surrogate": "string",
    "attack": "string",
    "victim": "string",
    "image": "string",
    "label": "int64",
    "target": "int64",
    "prediction": "int64",
    "margin": "float64",
    "clean_prediction": "int64",
    "clean_margin": "float64",
    "linf": "int64",
    "rms": "float64",
}


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    records: pd.DataFrame

    def save(self, folder: Path) -> None:
        predictions = to_csv(self.records)
        # The manifest seals the predictions, so a kill between the two writes can't mix two runs.
        fields = self.manifest.model_dump(mode="json") | {"predictions": _seal(predictions)}
        write_atomically(folder / MANIFEST, json.dumps(fields, indent=1, ensure_ascii=False) + "\n")
        write_atomically(folder / PREDICTIONS, predictions)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            if fields["format"] != FORMAT:
                raise BenchmarkError(f"{folder} was made by a newer release. Upgrade to open it.")
            if fields.pop("predictions") != _seal((folder / PREDICTIONS).read_text("utf-8-sig")):
                raise BenchmarkError(
                    f"{folder / PREDICTIONS} has changed since the run. Restore it, or run again."
                )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BenchmarkError(
                f"{folder} isn't a run ({error}). Give a folder written by `benchmark run`."
            ) from error
        return cls(Manifest.parse(fields), read_csv(folder / PREDICTIONS, COLUMNS))


def _seal(predictions: str) -> str:
    # By line, since git may change line endings.
    return digest(predictions.splitlines())
