"""The sentences above and below a table."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from benchmark.analysis.manifest import Manifest
from benchmark.analysis.summary import RowSummary

ABSENT = "n/a"
ASSIGNMENTS = {
    "rotate": "Targets, in rotation",
    "all": "Targets, each on every image",
    "random": "Targets, one at random for each image",
    "own": "Targets, each image's own",
}
MOST_TARGETS_NAMED = 8


def setup(manifest: Manifest) -> list[str]:
    protocol, names = manifest.protocol, manifest.target_names
    start = f" from row {protocol.rows.start + 1}" if protocol.rows.start else ""
    left_out = f" ({manifest.left_out} left out, as they already show their target)"
    named = (f"{index} {name}".strip() for index, name in names.items())
    targets = ", ".join(named) if len(names) <= MOST_TARGETS_NAMED else f"{len(names)} classes"
    return [
        f"n = {manifest.pairs} pairs of image and target{left_out * bool(manifest.left_out)}, on "
        f"{len(manifest.images)} of the {manifest.set_size} images in {protocol.data}{start}.",
        f"{ASSIGNMENTS[protocol.assignment]}: {targets}.",
        f"ε = {protocol.eps} at {protocol.size} px; {manifest.profile} profile; "
        f"seed {protocol.seed}.",
        "Cells give targeted success in %, and its 95% interval. * marks white-box.",
        *(["Figures marked 'paper' are quoted, not measured."] if manifest.quoted else []),
    ]


def notes(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    source = [f"Quoted from {manifest.quoted.source}."] if manifest.quoted else []
    departures = [*_generators(manifest), *_variants(manifest)]
    return [*source, *_means(manifest, summary), *departures, *_gaps(manifest)]


def _means(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    covered = {row.info.surrogate: row.mean.victims for row in summary if row.mean}
    theirs = ", and so does the paper's" if manifest.quoted else ""
    return [
        f"The black-box mean from {manifest.models[surrogate].title} covers "
        f"{_join(manifest.models[victim].title for victim in victims)}{theirs}."
        for surrogate, victims in covered.items()
    ]


def _variants(manifest: Manifest) -> list[str]:
    """Attacks that depart from their papers in the same ways share a note."""
    attacks: dict[str, list[str]] = defaultdict(list)
    for row in manifest.rows:
        for departure in row.departures:
            attacks[departure].append(row.title)
    shared: dict[str, list[str]] = defaultdict(list)
    for departure, titles in attacks.items():
        shared[_join(titles)].append(departure)
    return [f"Changed from the authors' {who}: {', '.join(what)}." for who, what in shared.items()]


def _generators(manifest: Manifest) -> list[str]:
    attacks: dict[str, list[str]] = defaultdict(list)
    failures = []
    for row in manifest.rows:
        for card in row.generators:
            attacks[_training(card)].append(row.title)
            who = f"{row.title} on {manifest.models[row.surrogate].title}"
            failures += [f"{who} hardly learned class {target}." for target in card["unlearned"]]
    return [*(f"The generators of {_join(w)} {what}." for what, w in attacks.items()), *failures]


def _training(card: dict[str, Any]) -> str:
    settings = card["settings"]
    sides = f"{settings['crop'] // 2} and " * bool(settings["warmup"]) + f"{settings['crop']} px"
    return (
        f"are {settings['width']} channels wide, and for each target saw "
        f"{card['curve'][-1]['seen']:,} crops of {sides}, from {card['photos']:,} photos"
    )


def _gaps(manifest: Manifest) -> list[str]:
    reasons = [*(m.reason for m in manifest.models.values()), *(r.reason for r in manifest.rows)]
    return [f"{ABSENT}: {reason}" for reason in dict.fromkeys(reasons) if reason]


def _join(names: Iterable[str]) -> str:
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} and {last}" if most else last
