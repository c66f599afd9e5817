"""Gathering a finished plan's units into a Run."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import torch

from benchmark.analysis.manifest import Manifest, ModelInfo, RowInfo
from benchmark.analysis.run import COLUMNS, Run
from benchmark.attack.generator import read_card
from benchmark.data.classes import class_name
from benchmark.experiments.files import Experiment
from benchmark.experiments.protocol import PAPER_TRAINING_IMAGES
from benchmark.files import file_digest
from benchmark.runner.crafting import GeneratorFile
from benchmark.runner.plan import Plan, Row
from benchmark.runner.unit import Unit


def record(plan: Plan, experiment: Experiment, profile: str, command: str) -> Run:
    selection, classes = plan.selection, next(iter(plan.models.values())).classes
    manifest = Manifest(
        experiment=experiment.name,
        title=experiment.title,
        profile=profile,
        command=command,
        created=datetime.now(UTC).replace(microsecond=0),
        protocol=plan.protocol,
        environment=plan.workshop.environment(),
        models={name: _model_info(plan, name) for name in plan.models},
        rows=tuple(map(_row_info, plan.rows)),
        images={pair.photo.name: pair.content for pair in selection.pairs},
        set_size=selection.set_size,
        pairs=len(selection.pairs),
        left_out=selection.left_out,
        target_names={t: class_name(t) if classes == 1000 else "" for t in selection.targets},
        layout=experiment.layout,
        quoted=experiment.quoted,
    )
    cells = [_records(plan, row, victim) for row in plan.rows for victim in row.scoring]
    records = pd.concat(cells, ignore_index=True) if cells else pd.DataFrame(columns=list(COLUMNS))
    return Run(manifest, records.astype(COLUMNS).round(3))


def _records(plan: Plan, row: Row, victim: str) -> pd.DataFrame:
    pairs, scoring, clean = plan.selection.pairs, row.scoring[victim], plan.clean[victim]
    return pd.DataFrame(
        {
            "surrogate": row.surrogate,
            "attack": row.method.name,
            "victim": victim,
            "image": [pair.photo.name for pair in pairs],
            "label": [pair.label for pair in pairs],
            "target": [pair.target for pair in pairs],
            "prediction": _column(scoring, "prediction"),
            "margin": _column(scoring, "margin"),
            "clean_prediction": _column(clean, "prediction"),
            "clean_margin": _column(clean, "margin"),
            "linf": _column(row.crafting, "linf"),
            "rms": _column(row.crafting, "rms"),
            "ssim": _column(row.crafting, "ssim"),
        }
    )


def _column(units: Sequence[Unit], name: str) -> list[Any]:
    return [value for unit in units for value in torch.atleast_1d(unit.read(name)).tolist()]


def _model_info(plan: Plan, name: str) -> ModelInfo:
    model, subject = plan.models[name], plan.subjects.get(name)
    others = plan.subjects if subject else ()
    twins = [other for other in others if model.shares_weights(plan.models[other])]
    return ModelInfo(
        title=model.title,
        origin=model.origin,
        sha256=subject.sha256 if subject else None,
        reason=plan.missing.get(name, ""),
        twins=tuple(twins or [name]),
    )


def _row_info(row: Row) -> RowInfo:
    generators = tuple(map(_generator_info, row.generators))
    photos = sorted({generator["photos"] for generator in generators} - {PAPER_TRAINING_IMAGES})
    return RowInfo(
        surrogate=row.surrogate,
        attack=row.method.name,
        title=row.method.title,
        departures=(*row.method.attack.departures(), *map("photos={}".format, photos)),
        reason=row.reason,
        seconds=round(sum(_column(row.crafting, "seconds")), 2),
        passes=sum(_column(row.crafting, "passes")),
        generators=generators,
    )


def _generator_info(file: GeneratorFile) -> dict[str, Any]:
    card = read_card(file.path)
    return card.model_dump(mode="json") | {
        "photos": len(card.photos),
        "unlearned": card.unlearned,
        "sha256": file_digest(file.path),
    }
