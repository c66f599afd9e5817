"""A run on disk: its manifest, and one record for each pair of image and target in each cell."""

import gzip
import json
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmark.analysis.gallery import Gallery
from benchmark.analysis.manifest import FORMAT, Manifest
from benchmark.analysis.spreadsheet import read_csv, to_csv
from benchmark.errors import BenchmarkError
from benchmark.experiments.layout import Metric
from benchmark.files import digest, finish_replacing, write_atomically

MANIFEST, PREDICTIONS, GALLERY = "manifest.json", "predictions.csv", "gallery.zip"
COMPRESSED = f"{PREDICTIONS}.gz"
"""A user may compress the predictions, to keep them in git."""
CHECK_JSON, CHECK_XML = "check.json", "check.xml"
"""The files that `benchmark check` writes."""
SERIES = "runs.json"
"""In the folder of a command with several seeds or ε, the names of its runs' subfolders."""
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
    "ssim": "float64",
}


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    records: pd.DataFrame
    """Every cell lists the pairs in the same order."""
    gallery: Gallery = field(default_factory=Gallery)
    """Empty for a run that was stored without its photos."""

    def with_metric(self, metric: Metric) -> "Run":
        layout = self.manifest.layout.with_metrics(*self.manifest.layout.metrics, metric)
        return replace(self, manifest=self.manifest.model_copy(update={"layout": layout}))

    def save(self, folder: Path) -> None:
        predictions = to_csv(self.records)
        # With this checksum in the manifest, files from two runs are never read as one.
        checksum = _checksum(predictions)
        fields = self.manifest.model_dump(mode="json") | {"predictions": checksum}
        write_atomically(folder / MANIFEST, json.dumps(fields, indent=1, ensure_ascii=False) + "\n")
        write_atomically(folder / PREDICTIONS, predictions)
        self.gallery.save(folder / GALLERY, checksum)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        try:
            finish_replacing(folder)
            if (folder / SERIES).exists():
                raise BenchmarkError(f"{folder} holds several runs. Give one of its subfolders.")
            fields = json.loads((folder / MANIFEST).read_bytes())
            if fields["format"] > FORMAT:
                raise BenchmarkError(f"{folder} was made by a newer release. Upgrade to open it.")
            checksum, (path, text) = fields.pop("predictions"), _read_predictions(folder)
            if checksum != _checksum(text):
                raise BenchmarkError(f"{path} has changed since the run. Restore it, or run again.")
            fields = _migrated(fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise BenchmarkError(
                f"{folder} isn't a run ({error}). Give a folder written by `benchmark run`."
            ) from error
        # A column that an earlier format lacks is left empty.
        records = read_csv(path, COLUMNS).reindex(columns=list(COLUMNS))
        try:
            manifest = Manifest.model_validate(fields)
        except (ValueError, BenchmarkError) as error:
            raise BenchmarkError(
                f"{folder / MANIFEST} is damaged. Restore it, or run again."
            ) from error
        return cls(manifest, records, Gallery.open(folder / GALLERY, checksum))


def _read_predictions(folder: Path) -> tuple[Path, str]:
    plain, compressed = folder / PREDICTIONS, folder / COMPRESSED
    if plain.exists() or not compressed.exists():
        return plain, plain.read_text("utf-8-sig")
    try:
        return compressed, gzip.decompress(compressed.read_bytes()).decode("utf-8-sig")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BenchmarkError(f"{compressed} is damaged. Restore it, or run again.") from error


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    if fields["format"] == 1:  # Table 2 was then the only built-in experiment.
        ours = fields["title"] == "Table 2: targeted success on six models"
        fields |= {"format": 2, "experiment": "table2" if ours else ""}
    if fields["format"] == 2:  # Format 3 renames three fields, and adds some that have defaults.
        for model in fields["models"].values():
            model["same_weights"], model["notes"] = model.pop("twins"), model.pop("departures", ())
        for row in fields["rows"]:
            row["changed_settings"] = row.pop("departures")
        # Without this, the gate would take S4ST's added setting for a change of protocol.
        for attack in fields["protocol"]["attacks"]:
            if attack["reference"] == "baselines.s4st:S4ST":
                attack["settings"]["copies"] = 1
    return fields | {"format": FORMAT}


def _checksum(predictions: str) -> str:
    # By line, since git may change line endings.
    return digest(predictions.splitlines())
