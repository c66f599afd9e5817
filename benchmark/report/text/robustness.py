"""The notes on robust accuracy and on gradient masking."""

from benchmark.analysis import masking
from benchmark.analysis.robustness import failed_checks
from benchmark.analysis.run import Run
from benchmark.report.text import names

NO_LABELS = "Robust accuracy needs labels, and these images have none."


def robustness_notes(run: Run) -> list[str]:
    manifest = run.manifest
    failed = {name: info.failed_checks for name, info in manifest.models.items()}
    notes = [
        masking.describe(name, check)
        for name, checks in (failed | failed_checks(run)).items()
        for check in checks
    ]
    if notes:
        notes.append(
            "A model that fails a masking check may be far easier to attack than it looks."
        )
    if not manifest.protocol.direct_attacks:
        return notes
    if not manifest.direct:
        is_available = (not manifest.models[name].reason for name in manifest.protocol.victims)
        return [*notes, NO_LABELS] if any(is_available) else notes
    titles = {k: v for result in manifest.direct.values() for k, v in result.attacks.items()}
    attacks = [
        f"{titles[choice.name]} ({', '.join(f'{k}={v}' for k, v in choice.settings.items())})"
        for choice in manifest.protocol.direct_attacks
        if choice.name in titles
    ]
    images = names.count(len(next(iter(manifest.direct.values())).survived), "labelled image")
    notes.append(f"Robust accuracy is over {images}. 'All attacks' includes the rows above it.")
    if attacks:
        notes.append(
            f"The untargeted attacks on each victim itself are {names.join(attacks)}. Each gets "
            "the images that those before it left right. Without a gradient, APGD can't run."
        )
    return notes
