"""Why two runs can't be compared: a cell is missing, or they measured different things."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from benchmark.analysis.run import CELL
from benchmark.gate.pairing import PAIR, Side

CHOICE_OF_PAIRS = {"targets", "assignment"}
"""Fields that are reported only if the runs have different pairs of image and target."""
NAMES_AND_PATHS = {"data", "images", "max_images", "train_data", "max_train_images", "generators"}
"""Fields that hold names or paths. The things that they name are compared instead."""
ALWAYS_LISTED = {
    "tile",
    "width",
    "blocks",
    "dropout",
    "padding",
    "edge_init",
    "warmup",
    "optimiser",
}
"""Settings that formats 1 and 2 list for every generator, even one that doesn't have them."""
MAX_NAMED = 3


def differences(run: Side, baseline: Side, gate: str) -> list[str]:
    """Return a sentence for each difference."""
    return [
        *gaps(run, "the run"),
        *gaps(baseline, "the baseline"),
        *_unequal(_protocol_fields(run), _protocol_fields(baseline)),
        *_direct_attacks(run, baseline),
        *_attacks_and_models(run, baseline),
        *_training(run, baseline),
        *_weights(run, baseline, gate),
        *([*_pairs(run, baseline)] or _unpaired_images(run, baseline)),
    ]


def gaps(side: Side, where: str) -> Iterator[str]:
    manifest, sizes = side.manifest, side.records.groupby(CELL).size().to_dict()
    if not sizes:
        yield f"There are no cells in {where}."
    missing = {name: info.reason for name, info in manifest.models.items() if info.reason}
    for name, reason in missing.items():
        yield f"{name} is unavailable in {where}: {reason}"
    pairs = len(side.records.drop_duplicates(PAIR))
    for row in manifest.rows:
        if row.reason:
            if row.reason not in missing.values():
                yield f"{row.attack} on {row.surrogate} is unavailable in {where}: {row.reason}"
            continue
        for victim in (name for name in manifest.protocol.victims if name not in missing):
            cell = side.models[row.surrogate], side.attacks[row.attack], side.models[victim]
            if (size := sizes.get(cell, 0)) != (wanted := max(pairs, manifest.pairs)):
                name = f"{row.attack} on {row.surrogate} → {victim}"
                yield f"{name} has {size} of its {wanted} records in {where}."


def _protocol_fields(side: Side) -> dict[str, Any]:
    """Return the protocol's fields, except those that are compared elsewhere."""
    elsewhere = {
        "attacks",
        "direct_attacks",
        "surrogates",
        "victims",
        *CHOICE_OF_PAIRS,
        *NAMES_AND_PATHS,
    }
    return side.manifest.protocol.model_dump(mode="json", exclude=elsewhere)


def _unequal(run: Mapping[str, Any], baseline: Mapping[str, Any], at: str = "") -> Iterator[str]:
    for key in {**baseline, **run}:
        now, before = run.get(key), baseline.get(key)
        if isinstance(now, dict) and isinstance(before, dict):
            yield from _unequal(now, before, f"{at}{key}.")
        elif now != before or (key in run) != (key in baseline):
            now, before = (
                json.dumps(fields[key], ensure_ascii=False) if key in fields else "absent"
                for fields in (run, baseline)
            )
            yield f"{at}{key} is {now} in the run, and {before} in the baseline."


def _direct_attacks(run: Side, baseline: Side) -> Iterator[str]:
    """A baseline may have none, as those of formats 1 and 2 don't."""
    now, before = (
        {attack.name: attack.settings for attack in side.manifest.protocol.direct_attacks}
        for side in (run, baseline)
    )
    if before:
        yield from _unequal(now, before)


def _attacks_and_models(run: Side, baseline: Side) -> Iterator[str]:
    now, before = _settings_by_name(run), _settings_by_name(baseline)
    unmatched = [line for kind in now for line in _only_in_one(kind, now[kind], before[kind])]
    yield from unmatched or _only_in_one(
        "rows", *(map(" · ".join, s.generators) for s in (run, baseline))
    )
    for kind, details in now.items():
        for name in (name for name in details if name in before[kind]):
            ours, theirs = _comparable(details[name], before[kind][name])
            yield from _unequal(ours, theirs, f"{name}.")


def _comparable(*sides: dict[str, Any]) -> list[dict[str, Any]]:
    """Leave out a generator's setting that only one side has, if it is off or doesn't apply."""
    if not all("generator" in settings for settings in sides):
        return list(sides)
    shared = set.intersection(*map(set, sides))
    return [
        {k: v for k, v in settings.items() if k in shared or (v and k not in ALWAYS_LISTED)}
        for settings in sides
    ]


def _training(run: Side, baseline: Side) -> Iterator[str]:
    trained = baseline.generators
    for (surrogate, attack), cards in run.generators.items():
        ours, theirs = _photos(cards), _photos(trained.get((surrogate, attack), []))
        if counts := {(ours[t], theirs[t]) for t in ours.keys() & theirs if ours[t] != theirs[t]}:
            yield (
                f"The generators of {attack} on {surrogate} learned from {min(counts)[0]} photos "
                f"in the run, and {min(counts)[1]} in the baseline."
            )


def _settings_by_name(side: Side) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the run's attacks, surrogates and victims, with their settings."""
    protocol = side.manifest.protocol
    return {
        "attacks": {side.attacks[attack.name]: attack.settings for attack in protocol.attacks},
        "surrogates": {side.models[name]: {} for name in protocol.surrogates},
        "victims": {side.models[name]: {} for name in protocol.victims},
    }


def _photos(cards: Iterable[dict[str, Any]]) -> dict[int, int]:
    return {target: card["photos"] for card in cards for target in card["targets"]}


def _weights(run: Side, baseline: Side, gate: str) -> Iterator[str]:
    now, before = (
        {side.models[name]: info.sha256 for name, info in side.manifest.models.items()}
        for side in (run, baseline)
    )
    fixed = now.keys() & before
    if gate == "model":
        # In a white-box attack the surrogate is the victim, so it may change too.
        white_box = {surrogate for surrogate, _ in _white_box(run) & _white_box(baseline)}
        fixed &= {run.models[name] for name in run.manifest.protocol.surrogates} - white_box
    for name in sorted(fixed):
        if (ours := now[name]) and (theirs := before[name]) and ours != theirs:
            yield (
                f"The weights of {name} are {ours[:12]} in the run, and {theirs[:12]} in the "
                "baseline. Only a victim's may differ, with --gate model."
            )


def _white_box(side: Side) -> set[tuple[str, str]]:
    """Return each (model, victim) where the model has the victim's or its backbone's weights."""
    models = side.manifest.models
    return {
        (side.models[name], side.models[victim])
        for victim in side.manifest.protocol.victims
        for name in (*models[victim].same_weights, models[victim].backbone)
        if name in models
    }


def _pairs(run: Side, baseline: Side) -> Iterator[str]:
    if run.records.empty or baseline.records.empty:
        return
    now, before = (side.records.drop_duplicates(PAIR) for side in (run, baseline))
    # Add one key at a time, so that an image is reported only for its first difference.
    for depth, fault in enumerate(["content", "label", "target", "number of copies"], 1):
        ours, theirs = (pairs.set_index(PAIR[:depth]).image for pairs in (now, before))
        unmatched = {
            "run": ours[~ours.index.isin(theirs.index)],
            "baseline": theirs[~theirs.index.isin(ours.index)],
        }
        if unmatched := {where: images for where, images in unmatched.items() if len(images)}:
            for where, images in unmatched.items():
                yield f"Images of the {where} with no match in {fault}: {_some(images)}."
            yield from _unequal(_choice_of_pairs(run), _choice_of_pairs(baseline))
            return


def _unpaired_images(run: Side, baseline: Side) -> Iterator[str]:
    """These count towards clean and robust accuracy. Formats 1 and 2 don't list them."""
    if not all("unpaired" in side.manifest.model_fields_set for side in (run, baseline)):
        return
    now, before = (
        {name: (image.content, image.label) for name, image in side.manifest.unpaired.items()}
        for side in (run, baseline)
    )
    for where, ours, theirs in (("run", now, before), ("baseline", before, now)):
        extra = Counter(ours.values()) - Counter(theirs.values())
        if names := [name for name, image in ours.items() if image in extra]:
            yield f"Images of the {where} with no match in content or label: {_some(names)}."


def _choice_of_pairs(side: Side) -> dict[str, Any]:
    return side.manifest.protocol.model_dump(mode="json", include=CHOICE_OF_PAIRS)


def _only_in_one(kind: str, run: Iterable[str], baseline: Iterable[str]) -> Iterator[str]:
    now, before = set(run), set(baseline)
    for where, names in (("run", now - before), ("baseline", before - now)):
        if names:
            yield f"{kind.capitalize()} only in the {where}: {', '.join(sorted(names))}."


def _some(images: Iterable[str]) -> str:
    names = list(dict.fromkeys(images))
    rest = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {rest} more" if rest > 0 else "")
