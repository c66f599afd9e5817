"""Matching the baseline's models, attacks and images to the run's, even under other names."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchmark.analysis.manifest import Manifest, ModelInfo
from benchmark.analysis.robustness import robustness
from benchmark.analysis.run import CELL, Run
from benchmark.experiments.protocol import NO_SURROGATE

PAIR = ["content", "label", "target", "occurrence"]
"""The columns that identify a pair of image and target. `occurrence` numbers copies."""

ONNX = re.compile(r"^.+\.onnx(@\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Side:
    """One of the two runs, with its names replaced by those that the comparison uses."""

    manifest: Manifest
    records: pd.DataFrame
    images: pd.DataFrame
    """A line for each victim and image. `robust` is 100 or 0, or NaN without direct attacks."""
    models: Mapping[str, str]
    attacks: Mapping[str, str]

    @property
    def generators(self) -> dict[tuple[str, str], list[dict[str, Any]]]:
        """The generators' cards, by surrogate and attack."""
        return {
            (self.models[row.surrogate], self.attacks[row.attack]): list(row.generators)
            for row in self.manifest.rows
        }


def align_runs(run: Run, baseline: Run) -> tuple[Side, Side]:
    """Return both runs under the new run's names. Anything unmatched keeps its own name."""
    return _side(run, run.manifest), _side(baseline, run.manifest)


def _side(run: Run, new: Manifest) -> Side:
    """Return `run` with the names that its models and attacks have in `new`."""
    models = _match(_model_identifiers(run.manifest), _model_identifiers(new))
    models[NO_SURROGATE] = NO_SURROGATE
    attacks = _match(_attack_identifiers(run.manifest), _attack_identifiers(new))
    is_targeted = run.manifest.protocol.goal == "targeted"
    records = run.records.assign(
        surrogate=run.records.surrogate.map(models),
        attack=run.records.attack.map(attacks),
        victim=run.records.victim.map(models),
        content=run.records.image.map(run.manifest.images),
        success=(run.records.prediction == run.records.target) == is_targeted,
    )
    records["occurrence"] = records.groupby(CELL + PAIR[:-1], sort=False).cumcount()
    images = _images(run)
    images = images.assign(victim=images.victim.map(models))
    images["occurrence"] = images.groupby(["victim", "content", "label"], sort=False).cumcount()
    return Side(run.manifest, records, images, models, attacks)


def _images(run: Run) -> pd.DataFrame:
    """Return a line for each victim and image, also for the images that have no pair."""
    manifest, columns = run.manifest, ["victim", "image", "content", "label", "clean_prediction"]
    paired = run.records.drop_duplicates(["victim", "image"])
    paired = paired.assign(content=paired.image.map(manifest.images))
    unpaired = [
        (victim, name, image.content, image.label, image.predictions[victim])
        for name, image in manifest.unpaired.items()
        for victim in paired.victim.unique()
    ]
    images = pd.DataFrame([*paired[columns].itertuples(False, None), *unpaired], columns=columns)
    robust = {
        (found.victim, image): 100 if is_robust else 0
        for found in robustness(run)
        for image, is_robust in found.is_robust.items()
    }
    keys = zip(images.victim, images.image, strict=True)
    return images.assign(robust=[robust.get(key, math.nan) for key in keys])


def _match(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> dict[str, str]:
    """Map old names to new ones, by the first identifier that exactly one on each side has."""
    found: dict[str, str] = {}
    for position in range(max(map(len, old.values()), default=0)):
        old_groups = _group_by_identifier(old, position, skip=found.keys())
        new_groups = _group_by_identifier(new, position, skip=found.values())
        for identifier, old_names in old_groups.items():
            new_names = new_groups[identifier]
            if len(old_names) == len(new_names) == 1:
                found[old_names[0]] = new_names[0]
    return {name: found.get(name, name) for name in old}


def _group_by_identifier(
    identifiers: Mapping[str, list[str]], position: int, skip: Iterable[str]
) -> dict[str, list[str]]:
    """Group the names by their identifier at `position`."""
    names = defaultdict(list)
    for name in identifiers.keys() - skip:
        names[identifiers[name][position]].append(name)
    return names


def _attack_identifiers(manifest: Manifest) -> dict[str, list[str]]:
    names = [*(a.name for a in manifest.protocol.attacks), *(row.attack for row in manifest.rows)]
    return {name: [name, _without_folders(name)] for name in names}


def _model_identifiers(manifest: Manifest) -> dict[str, list[str]]:
    return {name: _identifiers(name, info) for name, info in manifest.models.items()}


def _identifiers(name: str, info: ModelInfo) -> list[str]:
    """Return a model's identifiers, most reliable first: name, weights, file names, code."""
    network = info.backbone or name
    weights = info.sha256 or network
    spellings = network, weights, _without_folders(network), _without_checkpoint(network)
    # Keep any defense in each identifier, so that two defenses are never confused.
    return [name.replace(network, spelling) for spelling in spellings]


def _without_folders(name: str) -> str:
    """`a/model.py:build@b/best.pt` becomes `model.py:build@best.pt`."""
    is_file = ".py:" in name or ONNX.fullmatch(name)
    return re.sub(r"[^@]*[/\\]", "", name) if is_file else name


def _without_checkpoint(name: str) -> str:
    """`model.py:build@best.pt` becomes `model.py:build`, and `net.onnx` becomes `*.onnx`."""
    if code := re.match(r"(.*?\.py:[^@]*)", name):
        return _without_folders(code[1])
    return ONNX.sub(r"*.onnx\1", name)
