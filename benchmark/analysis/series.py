"""Finding the runs that differ only in their seed or their ε."""

from collections.abc import Sequence

from benchmark.analysis.manifest import Manifest
from benchmark.files import digest

AXES = ("eps", "seed")
"""The fields of the Protocol that may be given several times."""


def find_series(manifests: Sequence[Manifest]) -> list[list[int]]:
    """Return the indices of each group of such runs. A repeat of the same run counts once."""
    groups: dict[str, dict[tuple[int, int], int]] = {}
    for index, manifest in enumerate(manifests):
        protocol = manifest.protocol
        rest = protocol.model_dump(mode="json", exclude=set(AXES))
        weights = {name: model.sha256 for name, model in manifest.models.items()}
        groups.setdefault(digest(rest, weights), {}).setdefault(
            (protocol.eps, protocol.seed), index
        )
    return [[group[key] for key in sorted(group)] for group in groups.values() if len(group) > 1]
