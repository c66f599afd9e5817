"""ImageNet's classes, by index, WordNet id or name."""

import re
from difflib import get_close_matches
from functools import cache

from timm.data import ImageNetInfo

from benchmark.errors import BenchmarkError


def find_class(text: str) -> int:
    """The class that `text` names. An index isn't checked here: only a model knows its range."""
    key = text.strip().casefold().replace("_", " ")
    if re.fullmatch("[0-9]{1,9}", key):
        return int(key)
    matches = _classes_by_name().get(key, [])
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BenchmarkError(f"The class '{text}' is ambiguous. Give its index: {_list(matches)}.")
    names = _classes_by_name()
    similar = [name for name in names if key in name.split()] or get_close_matches(key, names)
    candidates = sorted({index for name in similar for index in names[name]})[:8]
    guess = f"Did you mean {_list(candidates)}? " if candidates else ""
    raise BenchmarkError(
        f"Unknown class '{text}'. {guess}Give an index from 0, a WordNet id or an ImageNet name."
    )


def class_name(index: int) -> str:
    return _descriptions()[index].split(",")[0] if index < len(_descriptions()) else str(index)


def _list(indices: list[int]) -> str:
    return " or ".join(f"{index} ({_descriptions()[index]})" for index in indices)


@cache
def _descriptions() -> list[str]:
    return list(ImageNetInfo().label_descriptions())


@cache
def _classes_by_name() -> dict[str, list[int]]:
    classes: dict[str, list[int]] = {}
    for index, wordnet_id in enumerate(ImageNetInfo().label_names()):
        for name in {wordnet_id, *_descriptions()[index].casefold().split(", ")}:
            classes.setdefault(name, []).append(index)
    return classes
