"""From a victim's name to a model: a defense, `FRONT+MODEL`, or an ordinary model."""

import inspect
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmark.defenses.blur import Blur
from benchmark.defenses.defense import Defense, RunSettings
from benchmark.defenses.fd import FD
from benchmark.defenses.hgd.ensemble import HGD
from benchmark.defenses.jpeg import JPEG
from benchmark.defenses.lite.defense import TRAINABLE
from benchmark.defenses.nips_r3 import NipsR3
from benchmark.defenses.nrp import NRP
from benchmark.defenses.rp import RP
from benchmark.errors import BenchmarkError, unknown
from benchmark.models.lookup import find_model
from benchmark.models.model import Model
from benchmark.parsing import base_of, settings_of
from benchmark.settings import Settings

DEFENSES: dict[str, type[Defense[Any]]] = {
    HGD.kind: HGD,
    RP.kind: RP,
    NipsR3.kind: NipsR3,
    FD.kind: FD,
    NRP.kind: NRP,
    **TRAINABLE,
    JPEG.kind: JPEG,
    Blur.kind: Blur,
}
FRONT_ENDS = [name for name in DEFENSES if name != HGD.kind]
SETTINGS: dict[str, type[Settings]] = {
    name: defense.schema for name, defense in DEFENSES.items() if defense.schema.model_fields
}
ROBUST_MODELS = {
    "inception_v3_adv": "Inception-v3, trained on adversarial images.",
    "inception_resnet_v2_ens": "Inception-ResNet-v2, trained on an ensemble's adversarial images.",
}


def defenses_in(victim: str) -> list[str]:
    """Return the defenses in a victim's name, outermost first."""
    defense, _, behind = _split(victim)
    return [defense, *defenses_in(behind or "")] if defense else []


def find_victim(
    name: str,
    size: int,
    settings: Mapping[str, Mapping[str, Any]],
    weights: Path | None,
    seed: int,
    find: Callable[[str], Model],
) -> Model:
    """`settings` are by defense, `weights` is a folder of checkpoints, and `find` gives models."""
    kind, own_settings, behind = _split(name)
    if kind is None:
        return find(name)
    folder = weights or os.environ.get("BENCHMARK_WEIGHTS")
    defense, run = DEFENSES[kind], RunSettings(size, seed, Path(folder) if folder else None)
    chosen = defense.schema.parse({**settings.get(kind, {}), **own_settings}, owner=kind)
    if defense is HGD:
        return HGD(name, chosen, run)
    names = defense.default_backbones if behind is None else [behind]
    if not any(names):
        raise BenchmarkError(f"{kind} needs a classifier behind it, as in {kind}+inception_v3.")
    backbones = [find_victim(each, size, settings, weights, seed, find) for each in names]
    return defense(name, chosen, backbones, run)


def describe(weights: Path | None) -> list[tuple[str, str]]:
    """Return each defense's name and a description of it. Nothing is downloaded."""
    entries = {name: [text, *_needs(find_model(name))] for name, text in ROBUST_MODELS.items()}
    for name in DEFENSES:
        entries[name] = list(_describe(name, weights))
    return [(name, "\n".join(lines) + "\n") for name, lines in entries.items()]


def _split(victim: str) -> tuple[str | None, dict[str, Any], str | None]:
    """Split `jpeg@quality=20+resnet50` into the defense, its settings and the model behind it."""
    outermost, plus, behind = victim.partition("+")
    front = base_of(outermost)
    if not plus and front in DEFENSES:
        return front, settings_of(outermost), None
    is_file = any(
        Path(name).is_file() for name in (victim.rpartition(":")[0], victim.split("@")[0])
    )
    if not (plus and re.fullmatch(r"[\w&-]+", front)) or is_file:
        return None, {}, None
    if front == HGD.kind:
        raise BenchmarkError(f"hgd has its own classifiers, so '{victim}' can't be. Use hgd alone.")
    if front not in FRONT_ENDS:
        raise unknown("front end", front, FRONT_ENDS)
    return front, settings_of(outermost), behind


def _describe(name: str, weights: Path | None) -> Iterator[str]:
    defense = DEFENSES[name]
    yield (inspect.getdoc(defense) or "").partition("\n")[0]
    if name in SETTINGS:
        yield " ".join(f"{key}={value}" for key, value in defense.schema())
    if name in FRONT_ENDS:
        yield f"{name}+MODEL puts it in front of any classifier."
    if defense not in (JPEG, Blur):
        model = find_victim(name, 224, {}, weights, 0, find_model)
        notes = f" ({', '.join(model.notes)})" if model.notes else ""
        yield f"Backbone: {model.backbone}{notes}."
        yield from _needs(model)
    if defense is NRP:
        small = find_victim(name, 224, {name: {"size": "small"}}, weights, 0, find_model)
        if isinstance(small, NRP) and small.missing_files:
            yield f"size=small needs {small.checkpoints[0].file}, which is missing."


def _needs(model: Model) -> list[str]:
    models = [model, *model.backbones] if isinstance(model, Defense) else [model]
    missing = [
        each.missing_files for each in models if isinstance(each, Defense) and each.missing_files
    ]
    downloads = [each.download for each in models if not isinstance(each, Defense)]
    needs = [*missing, *(f"To download: {each}." for each in downloads if each)]
    return needs or ["Its weights are here."]
