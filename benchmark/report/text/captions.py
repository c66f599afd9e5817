"""The sentences above and below a table."""

from collections.abc import Iterable
from typing import Any

from benchmark.analysis.manifest import Manifest, RowInfo
from benchmark.analysis.summary import RowSummary, has_quotes, lacks_labels, paper, shown_metrics
from benchmark.analysis.verdicts import OUR_METHOD, is_texture
from benchmark.experiments.protocol import NO_SURROGATE
from benchmark.parsing import base_of
from benchmark.report.text import names
from benchmark.report.text.names import count, grouped, join

ASSIGNMENTS = {
    "rotate": "in rotation",
    "all": "each on every image",
    "random": "one at random for each image",
    "own": "each image's own",
}
GIVEN = "given"
"""The row of `benchmark score`. It has no published settings to compare with."""
MAX_TARGETS_NAMED = 8
UNTARGETED = "Untargeted: any wrong class is a success, also on an image that is wrong when clean."
NO_LABELS = "Without a label for each image, only targeted success is given."
ROBUSTNESS_CAVEAT = (
    "Low transfer is no proof of robustness: an attacker with a model's weights, or with queries "
    "to it, can do far better."
)
# From Table 1 of Zhao, Liu and Larson, "On Success and Simplicity", and Table 2 of the LFAA paper.
WEAK_BASELINES = (
    "The paper's iterative baselines are far below the figures of the Logits attack's own authors. "
    "From ResNet-50 to DenseNet-121 it prints 9.8% for Logits and "
    "3.8% for Po-Trip, where Zhao et al. (2021) print 72.5% and 54.7% after 300 steps, and 29.3% "
    "and 26.7% after 20 (on NIPS 2017, at 299 px). All of these are quoted."
)


def setup(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    protocol, targets = manifest.protocol, manifest.target_names
    start = f" from row {protocol.rows.start + 1}" if protocol.rows.start else ""
    part = f"{len(manifest.images):,} of " if len(manifest.images) < manifest.set_size else ""
    pairs = f"n = {count(manifest.pairs, 'pair')} of image and target"
    if manifest.left_out:
        pairs += f" ({manifest.left_out} left out for already showing the target)"
    named = (f"{index} {name}".strip() for index, name in targets.items())
    listed = ", ".join(named) if len(targets) <= MAX_TARGETS_NAMED else f"{len(targets)} classes"
    metrics = join(names.METRICS[metric] for metric in shown_metrics(manifest, summary))
    images = f"{part}the {count(manifest.set_size, 'image')} in {protocol.data}{start}"
    lines = [
        f"{pairs}, on {images}.",
        f"{'Target' if len(targets) == 1 else 'Targets'}{assignment(manifest)}: {listed}.",
    ]
    if protocol.goal == "untargeted":
        lines = [f"n = {manifest.pairs:,}: {images}.", UNTARGETED]
    lines += [
        f"{eps_and_size(manifest)}; {manifest.profile} profile; seed {protocol.seed}.",
        f"Cells give {metrics} in %, with {names.level(manifest)} intervals.",
    ]
    if any(cell.white_box for row in summary for cell in row.cells.values()):
        lines[-1] += " * marks white-box."
    if has_quotes(manifest):
        lines.append(f"Figures marked '{names.quoted(manifest)}' are quoted, not measured.")
    return lines


def assignment(manifest: Manifest) -> str:
    return (
        f", {ASSIGNMENTS[manifest.protocol.assignment]}" if len(manifest.target_names) > 1 else ""
    )


def eps_and_size(manifest: Manifest) -> str:
    protocol, bounded = manifest.protocol, any(row.bounded for row in manifest.rows)
    size = f"at {protocol.size} px" if protocol.resize else f"at {protocol.size} px, never resized"
    return f"ε = {protocol.eps} {size}" if bounded else f"No ε, {size}"


def notes(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    reasons = [*(m.reason for m in manifest.models.values()), *(r.reason for r in manifest.rows)]
    quoted = manifest.quoted
    return [
        *([f"Quoted from {quoted.source}."] if quoted and has_quotes(manifest) else []),
        *manifest.layout.notes,
        *([NO_LABELS] if lacks_labels(summary) else []),
        *_means(manifest, summary),
        *_cautions(manifest),
        *generators(manifest, manifest.rows),
        *_unlearned(manifest),
        *_restarts(manifest),
        *changes(manifest, manifest.rows),
        *(f"{names.ABSENT}: {reason}" for reason in dict.fromkeys(reasons) if reason),
    ]


def missing_weights(manifests: Iterable[Manifest]) -> list[str]:
    """Return a sentence that names the models without weights, if there are any."""
    missing = [model.title for m in manifests for model in m.models.values() if model.reason]
    return [f"Not measured, for lack of weights: {join(missing)}."] if missing else []


def generators(manifest: Manifest, rows: Iterable[RowInfo]) -> list[str]:
    made = [
        (_recipe(card, is_texture(manifest, row)), row, card["targets"])
        for row in rows
        for card in row.generators
    ]

    def owner(recipe: str, row: RowInfo) -> str:
        """Name a row, with enough detail to tell it from rows with the same title."""
        unlike = [other for its, other, _ in made if other.title == row.title and its != recipe]
        name = row.attack if any(other.attack != row.attack for other in unlike) else row.title
        if any(other.surrogate != row.surrogate for other in unlike):
            name += f" on {names.surrogate(manifest, row.surrogate)}"
        if row not in unlike:
            return name
        alike = (targets for its, other, targets in made if other is row and its == recipe)
        served = {target for targets in alike for target in targets}
        return f"{name} for {len(served & manifest.target_names.keys())} of its targets"

    recipes = grouped((recipe, owner(recipe, row)) for recipe, row, _ in made)
    return [f"The generators of {join(who)} are {what}." for what, who in recipes.items()]


def changes(manifest: Manifest, rows: Iterable[RowInfo]) -> list[str]:
    """Return notes on changed settings. Attacks with the same changes share a note."""
    users = {a.name for a in manifest.protocol.attacks if not a.is_built_in}
    # To repeat another paper's table, settings are changed to match its authors' code.
    built_in = "our default" if manifest.quotes_another_paper else "the authors'"
    attacks = grouped(
        (("the default" if row.attack in users else built_in, change), row.title)
        for row in rows
        if base_of(row.attack) not in (OUR_METHOD, GIVEN)
        for change in names.unlabelled_settings(row)
    )
    shared = grouped((f"{whose} {join(who)}", change) for (whose, change), who in attacks.items())
    return [f"Changed from {who}: {', '.join(what)}." for who, what in shared.items()]


def _means(manifest: Manifest, summary: list[RowSummary]) -> list[str]:
    covered = []
    panels = [p for p in manifest.layout.panels_of(manifest.protocol.victims) if p.shows_mean]
    for row in summary:
        surrogate = row.info.surrogate
        start = "" if surrogate == NO_SURROGATE else f" from {names.surrogate(manifest, surrogate)}"
        for panel, mean in ((p, row.means[p]) for p in panels if p in row.means):
            victims = join(names.model(manifest, victim) for victim in mean.victims)
            note = f"The {names.mean(manifest, panel).lower()}{start} covers {victims}"
            quoted = paper(manifest, row.info, mean.victims)
            covered.append((note, "" if quoted is None else ", and so does the quoted one"))
    complete = any(panel.mean == "complete" for panel in panels)
    return [
        *(f"{note}{max(endings)}." for note, endings in grouped(covered).items()),
        *(["An average is given only over a row with no gap."] if complete else []),
    ]


def _cautions(manifest: Manifest) -> list[str]:
    ours = [row for row in manifest.rows if names.is_ours(row)]
    free = [row.title for row in manifest.rows if not row.bounded]
    cautions = []
    if ours:
        cautions.append(f"{ours[0].title} is this benchmark's own method, and not the paper's.")
    changed = grouped(
        (join(own), row.attack) for row in ours if (own := names.unlabelled_settings(row))
    )
    if changed:
        each = (f"{join(who) if len(changed) > 1 else 'it'} has {s}" for s, who in changed.items())
        cautions[-1] += f" Here {'; '.join(each)}."
    if free and len(free) < len(manifest.rows):
        cautions.append(f"ε doesn't apply to {join(free)}.")
    return cautions


def generator_kind(card: dict[str, Any], texture: bool) -> str:
    settings = card["settings"]
    if card.get("own_network"):
        return "networks of the attack's own design"
    if settings.get("refine"):
        return f"textures of {settings['tile']} px, each with a tiny network"
    if texture:
        tile = f" of {settings['tile']} px" if settings.get("tile") else ""
        return f"textures, not networks: each is a learned tile{tile}"
    return f"networks {settings['width']} channels wide" if "width" in settings else "networks"


def _recipe(card: dict[str, Any], texture: bool) -> str:
    settings, kind = card["settings"], generator_kind(card, texture)
    if not card["curve"]:
        return kind
    crop = settings["crop"]
    sides = f"{crop // 2} and {crop} px" if settings.get("warmup") else f"{crop} px"
    sides = f"up to {sides}" if "refine" in settings else sides  # LFAA+ starts with smaller crops.
    return (
        f"{kind}. For each target they saw {card['curve'][-1]['seen']:,} crops of {sides}, "
        f"from {count(card['photos'], 'photo')}"
    )


def _unlearned(manifest: Manifest) -> list[str]:
    failures = []
    for row in manifest.rows:
        if missed := [str(target) for card in row.generators for target in card["unlearned"]]:
            few = f"classes {join(missed)}" if len(missed) > 1 else f"class {missed[0]}"
            classes = few if len(missed) <= MAX_TARGETS_NAMED else f"{len(missed)} classes"
            who = f"{names.label(manifest, row)} on {names.surrogate(manifest, row.surrogate)}"
            failures.append(f"{who} hardly learned {classes}.")
    return failures


def _restarts(manifest: Manifest) -> list[str]:
    return [
        f"Training {names.label(manifest, row)} on {names.surrogate(manifest, row.surrogate)} "
        f"took {count(restarts, 'restart')} from another seed."
        for row in manifest.rows
        if (restarts := sum(len(card.get("abandoned_at", ())) for card in row.generators))
    ]
