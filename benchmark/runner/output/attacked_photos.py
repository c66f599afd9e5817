"""Each photo of a row, before and after the attack, with each victim's top predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from benchmark.data.png_names import png_names
from benchmark.runner.pairs import NO_LABEL, Pair
from benchmark.runner.plan import Plan, PlannedRow

Top = list[tuple[str, float]]
"""A model's likeliest classes, with their probabilities."""


@dataclass(frozen=True)
class AttackedPhoto:
    pair: Pair
    file: str
    clean: Tensor
    crafted: Tensor
    seen: dict[str, tuple[Top, Top]]
    """By the victim's title: its top classes before and after the attack."""
    fooled: list[str]


def attacked_photos(plan: Plan, row: PlannedRow) -> Iterator[AttackedPhoto]:
    names = png_names([pair.photo.name for pair in plan.selection.pairs])

    titles = {victim: plan.models[victim].full_title for victim in row.scoring}
    # A title leaves out a defense's settings, so two victims may have the same.
    if len(set(titles.values())) < len(titles):
        titles = {victim: victim for victim in titles}

    def top(scores: dict[str, Tensor], place: int) -> Top:
        ranked = zip(
            scores["top"][place].tolist(), scores["confidence"][place].tolist(), strict=True
        )
        return [(plan.classes.name(index) or str(index), share) for index, share in ranked]

    def is_fooled(pair: Pair, before: int, after: int) -> bool:
        if plan.protocol.goal == "targeted":
            return after == pair.target
        return after != (before if pair.label == NO_LABEL else pair.label)

    for number, (shard, unit) in enumerate(zip(plan.selection.shards, row.images, strict=True)):
        clean, crafted = shard.pixels(), plan.context.store.pixels(unit.key)
        scores = {
            titles[victim]: (plan.clean[victim][number].read(), after[number].read())
            for victim, after in row.scoring.items()
        }
        for place, pair in enumerate(shard.pairs):
            seen = {title: (top(b, place), top(a, place)) for title, (b, a) in scores.items()}
            fooled = [
                title
                for title, (before, after) in scores.items()
                if is_fooled(
                    pair, int(before["prediction"][place]), int(after["prediction"][place])
                )
            ]
            yield AttackedPhoto(
                pair, names[pair.photo.name], clean[place], crafted[place], seen, fooled
            )
