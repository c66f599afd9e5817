"""Which of the baseline's models, attacks and images are the run's, however they are spelt."""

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
"""What a pair is known by. A set may hold the same image twice."""

ONNX = re.compile(r"^.+\.onnx(@\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Side:
    """One of the two runs, with the names that the comparison uses in place of its own."""

    manifest: Manifest
    records: pd.DataFrame
    images: pd.DataFrame
    """A line for each victim and image. `robust` is 100 or 0, or NaN without direct attacks."""
    models: Mapping[str, str]
    attacks: Mapping[str, str]

    @property
    def generators(self) -> dict[tuple[str, str], list[dict[str, Any]]]:
        """Their cards, by surrogate and attack, for every row."""
        return {
            (self.models[row.surrogate], self.attacks[row.attack]): list(row.generators)
            for row in self.manifest.rows
        }


def pair_up(run: Run, baseline: Run) -> tuple[Side, Side]:
    """Both under the run's names. What has no partner keeps its own."""
    return _side(run, run.manifest), _side(baseline, run.manifest)


def _side(run: Run, naming: Manifest) -> Side:
    models = _match(_model_clues(run.manifest), _model_clues(naming))
    models[NO_SURROGATE] = NO_SURROGATE
    attacks = _match(_attack_clues(run.manifest), _attack_clues(naming))
    records = run.records.assign(
        surrogate=run.records.surrogate.map(models),
        attack=run.records.attack.map(attacks),
        victim=run.records.victim.map(models),
        content=run.records.image.map(run.manifest.images),
    )
    records["occurrence"] = records.groupby(CELL + PAIR[:-1], sort=False).cumcount()
    images = _images(run)
    images = images.assign(victim=images.victim.map(models))
    images["occurrence"] = images.groupby(["victim", "content", "label"], sort=False).cumcount()
    return Side(run.manifest, records, images, models, attacks)


def _images(run: Run) -> pd.DataFrame:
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
        (found.victim, image): 100 * is_robust
        for found in robustness(run)
        for image, is_robust in found.is_robust.items()
    }
    keys = zip(images.victim, images.image, strict=True)
    return images.assign(robust=[robust.get(key, math.nan) for key in keys])


def _match(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> dict[str, str]:
    """Each old name's new one, by the first clue that just one name left on each side has."""
    found: dict[str, str] = {}
    for rank in range(max(map(len, old.values()), default=0)):
        ours, theirs = _left(old, rank, found), _left(new, rank, found.values())
        for clue, names in ours.items():
            if len(names) == len(theirs[clue]) == 1:
                found[names[0]] = theirs[clue][0]
    return {name: found.get(name, name) for name in old}


def _left(clues: Mapping[str, list[str]], rank: int, taken: Iterable[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in clues.keys() - taken:
        names[clues[name][rank]].append(name)
    return names


def _attack_clues(manifest: Manifest) -> dict[str, list[str]]:
    names = [*(a.name for a in manifest.protocol.attacks), *(row.attack for row in manifest.rows)]
    return {name: [name, _without_folders(name)] for name in names}


def _model_clues(manifest: Manifest) -> dict[str, list[str]]:
    return {name: _clues(name, info) for name, info in manifest.models.items()}


def _clues(name: str, info: ModelInfo) -> list[str]:
    """The surest first: its name, its weights, its files' names, and its code or kind of file."""
    network = info.backbone or name
    weights = info.sha256 or network
    spellings = network, weights, _without_folders(network), _without_checkpoint(network)
    # Only the network's part of a name is loosened, so one defense is never taken for another.
    return [name.replace(network, spelling) for spelling in spellings]


def _without_folders(name: str) -> str:
    is_file = ".py:" in name or ONNX.fullmatch(name)
    return re.sub(r"[^@]*[/\\]", "", name) if is_file else name


def _without_checkpoint(name: str) -> str:
    if code := re.match(r"(.*?\.py:[^@]*)", name):
        return _without_folders(code[1])
    return ONNX.sub(r"*.onnx\1", name)
