"""Gathering a finished plan's units into a Run."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import torch

from benchmark.analysis.manifest import DirectResult, Manifest, ModelInfo, RowInfo, UnpairedImage
from benchmark.analysis.run import COLUMNS, Run
from benchmark.attack.generative import GenerativeAttack
from benchmark.experiments.files import Experiment
from benchmark.experiments.layout import Layout
from benchmark.experiments.protocol import PAPER_TRAINING_IMAGES
from benchmark.files import file_digest
from benchmark.runner.crafter import GeneratorFile
from benchmark.runner.output.compute_cost import compute_cost
from benchmark.runner.output.pictures import make_gallery
from benchmark.runner.plan import Plan, PlannedRow
from benchmark.runner.units.direct import DirectAttackUnit
from benchmark.runner.units.unit import Unit
from benchmark.training.generator_file import read_card

Columns = dict[str, Any]


def record(plan: Plan, experiment: Experiment, profile: str, command: str | None = None) -> Run:
    """`command` repeats the run; by default it is the one that started this process."""
    selection, gallery = plan.selection, make_gallery(plan)
    targets = selection.targets if plan.protocol.goal == "targeted" else []
    crafted = [_columns(row.images) for row in plan.rows]
    cells = list(_cells(plan, crafted))
    records = pd.concat(cells) if cells else pd.DataFrame(columns=list(COLUMNS))
    shown = records.loc[
        records.index.isin(gallery.pairs), ["label", "prediction", "clean_prediction"]
    ]
    manifest = Manifest(
        experiment=experiment.name,
        title=_title(plan, experiment),
        profile=profile,
        command=command or shlex.join(["benchmark", *sys.argv[1:]]),
        created=datetime.now(UTC).replace(microsecond=0),
        protocol=plan.protocol,
        environment=plan.context.environment(),
        models={name: _model_info(plan, name) for name in plan.models},
        rows=tuple(_row_info(plan, *both) for both in zip(plan.rows, crafted, strict=True)),
        images={pair.photo.name: pair.content for pair in selection.pairs},
        set_size=selection.set_size,
        pairs=len(selection.pairs),
        left_out=selection.left_out,
        unpaired=_unpaired(plan),
        direct={name: _direct_result(units) for name, units in plan.direct.items()},
        target_names={target: plan.classes.name(target) for target in targets},
        class_names={int(c): plan.classes.name(c) for c in sorted(set(shown.to_numpy().flat))},
        layout=_layout(plan, experiment.layout),
        quoted=experiment.quoted,
    )
    return Run(manifest, records.reset_index(drop=True).astype(COLUMNS).round(3), gallery)


def _cells(plan: Plan, crafted: list[Columns]) -> Iterator[pd.DataFrame]:
    pairs = pd.DataFrame(
        [(pair.photo.name, pair.label, pair.target) for pair in plan.selection.pairs],
        columns=["image", "label", "target"],
    )
    clean = {victim: _columns(units) for victim, units in plan.clean.items()}
    # An untargeted attack wants the label behind, so its margin is the best other class's lead.
    sign = 1 if plan.protocol.goal == "targeted" else -1
    for row, images in zip(plan.rows, crafted, strict=True):
        for victim, units in row.scoring.items():
            scores = _columns(units)
            yield pairs.assign(
                surrogate=row.surrogate,
                attack=row.attack.name,
                victim=victim,
                prediction=scores["prediction"],
                margin=sign * scores["margin"],
                clean_prediction=clean[victim]["prediction"],
                clean_margin=sign * clean[victim]["margin"],
                **{name: images[name] for name in ("linf", "rms", "ssim")},
            )[list(COLUMNS)]


def _columns(units: Sequence[Unit]) -> Columns:
    parts = [unit.read() for unit in units]
    names = parts[0] if parts else ()
    return {name: torch.cat([part[name] for part in parts]).numpy() for name in names}


def _title(plan: Plan, experiment: Experiment) -> str:
    """A built-in title may say "targeted", which --untargeted would make false."""
    if experiment.name and plan.protocol.goal == "untargeted":
        return experiment.title.replace(" targeted ", " untargeted ")
    return experiment.title


def _layout(plan: Plan, layout: Layout) -> Layout:
    """Fit the metrics to the goal. If a victim is the user's own model, add its accuracy."""
    if plan.protocol.goal == "untargeted":  # Accuracy would only be 100 less the success.
        others = (metric for metric in layout.metrics if metric not in ("tasr", "accuracy"))
        return layout.with_metrics("uasr", *others)
    if any(plan.models[victim].is_users for victim in plan.protocol.victims):
        return layout.with_metrics(*layout.metrics, "accuracy")
    return layout


def _model_info(plan: Plan, name: str) -> ModelInfo:
    model, resolved = plan.models[name], plan.available.get(name)
    # Only victims with a surrogate's weights are white-box, so only those are compared.
    others = plan.available if resolved and name in plan.protocol.surrogates else [name]
    return ModelInfo(
        title=model.title,
        origin=model.origin,
        sha256=resolved.sha256 if resolved else None,
        code=model.code,
        reason=plan.missing.get(name, ""),
        same_weights=tuple(o for o in others if o == name or model.shares_weights(plan.models[o])),
        backbone=model.backbone,
        notes=tuple(model.notes),
        failed_checks=resolved.failed_checks if resolved else (),
    )


def _unpaired(plan: Plan) -> dict[str, UnpairedImage]:
    predictions = {name: plan.clean_predictions(name) for name in plan.clean}
    return {
        pair.photo.name: UnpairedImage(
            content=pair.content,
            label=pair.label,
            predictions={name: found[pair.photo.name] for name, found in predictions.items()},
        )
        for pair in plan.selection.unpaired
    }


def _direct_result(units: Sequence[DirectAttackUnit]) -> DirectResult:
    images = [pair.photo.name for unit in units for pair in unit.shard.pairs]
    return DirectResult(
        attacks={attack.name: attack.label for attack in units[0].attacks},
        with_gradient=tuple(a.name for a in units[0].attacks if a.instance.gradient_passes()),
        survived=dict(zip(images, _columns(units)["survived"].tolist(), strict=True)),
    )


def _row_info(plan: Plan, row: PlannedRow, crafted: Columns) -> RowInfo:
    attack, generators = row.attack.instance, tuple(map(_generator_info, row.generators))
    if isinstance(attack, GenerativeAttack) and "network" in attack.user_definitions():
        generators = tuple(card | {"own_network": True} for card in generators)
    photos = sorted({generator["photos"] for generator in generators} - {PAPER_TRAINING_IMAGES})
    sizes = sorted({generator["size"] for generator in generators} - {None, plan.protocol.size})
    training = *map("photos={}".format, photos), *map("trained at {} px".format, sizes)
    return RowInfo(
        surrogate=row.surrogate,
        attack=row.attack.name,
        title=row.attack.title,
        code=plan.context.id if row.attack.name in plan.context.attacks else row.attack.key,
        changed_settings=(*row.attack.instance.non_default_settings(), *training),
        bounded=row.attack.instance.bounded,
        reason=row.reason,
        generators=generators,
        **(compute_cost(plan, row, crafted) if "seconds" in crafted else {}),
    )


def _generator_info(file: GeneratorFile) -> dict[str, Any]:
    card = read_card(file.path)
    return card.model_dump(mode="json") | {
        "photos": len(card.photos),
        "unlearned": card.unlearned,
        "sha256": file_digest(file.path),
    }
