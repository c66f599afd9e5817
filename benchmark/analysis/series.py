"""Finding the runs that differ only in their seed or their ε."""

from collections.abc import Sequence

from benchmark.analysis.manifest import Manifest

AXES = ("eps", "seed")
"""The fields of the Protocol that may be given several times."""


def find_series(manifests: Sequence[Manifest]) -> list[list[int]]:
    """Return the indices of each group of such runs. A repeat of the same run counts once."""
    groups: dict[int, dict[tuple[int, int], int]] = {}  # By the index of the first run.
    for index, manifest in enumerate(manifests):
        first = next((i for i in groups if _measure_the_same(manifests[i], manifest)), index)
        key = manifest.protocol.eps, manifest.protocol.seed
        groups.setdefault(first, {}).setdefault(key, index)
    return [[group[key] for key in sorted(group)] for group in groups.values() if len(group) > 1]


def _measure_the_same(first: Manifest, second: Manifest) -> bool:
    def facts(manifest: Manifest) -> tuple[object, ...]:
        return (
            manifest.protocol.model_dump(mode="json", exclude=set(AXES)),
            [(model.sha256, model.code) for model in manifest.models.values()],
            [row.code for row in manifest.rows],
            manifest.set_size,
        )

    # Another seed may choose other images of a set, so only those in both runs are compared.
    shared = first.images.keys() & second.images.keys()
    same_images = all(first.images[name] == second.images[name] for name in shared)
    return same_images and facts(first) == facts(second)
