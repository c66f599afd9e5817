"""A problem's classes, by index or name. Those of ImageNet also have WordNet ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path
from unicodedata import normalize

from timm.data import ImageNetInfo

from benchmark.errors import BenchmarkError

IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class Classes:
    synonyms: Sequence[Sequence[str]]
    """All the names of each class. Reports show the first."""
    advice: str

    @classmethod
    def of(cls, count: int, names: Sequence[str] = ()) -> "Classes":
        """A model with 1000 outputs and no names of its own is taken to be ImageNet's."""
        if count == IMAGENET_CLASSES and not names:
            return imagenet()
        if not names:
            return cls((), "Give an index from 0, or name the model's classes with --classes.")
        if len(names) != count:
            raise BenchmarkError(
                f"--classes has {len(names)} names, and the models {count} outputs."
            )
        return cls(
            [[name] for name in names], "Give an index from 0, or one of the classes' names."
        )

    @property
    def is_imagenet(self) -> bool:
        return self is imagenet()

    def find(self, text: str) -> int:
        """Return a class's index. A matching name wins over a number, whose range isn't checked."""
        matches = self._by_name.get(key := _key(text), [])
        if is_index(key) and not matches:
            return int(key)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise BenchmarkError(
                f"The class '{text}' is ambiguous. Give its index: {self._list(matches)}."
            )
        names = self._by_name
        similar = [name for name in names if key in name.split()] or get_close_matches(key, names)
        candidates = sorted({index for name in similar for index in names[name]})[:8]
        guess = f"Did you mean {self._list(candidates)}? " if candidates else ""
        raise BenchmarkError(f"Unknown class '{text}'. {guess}{self.advice}")

    def name(self, index: int) -> str:
        """Return a class's name, or an empty string."""
        return self.synonyms[index][0] if 0 <= index < len(self.synonyms) else ""

    def words(self, index: int) -> list[str]:
        """Return a class's names without its WordNet id."""
        return [name for name in self.synonyms[index] if not re.fullmatch(r"n\d{8}", name)]

    def _list(self, indices: list[int]) -> str:
        return " or ".join(f"{i} ({', '.join(self.words(i)) or self.name(i)})" for i in indices)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        classes: dict[str, list[int]] = {}
        for index, names in enumerate(self.synonyms):
            for key in set(map(_key, names)):
                classes.setdefault(key, []).append(index)
        return classes


@cache
def imagenet() -> Classes:
    info = ImageNetInfo()
    entries = zip(info.label_descriptions(), info.label_names(), strict=True)
    return Classes(
        [[*description.split(", "), wordnet_id] for description, wordnet_id in entries],
        "Give an index from 0, a WordNet id or an ImageNet name.",
    )


def is_index(text: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,9}", text))


def read_names(path: Path) -> list[str]:
    """Read a file with one class on each line, in the order of the model's outputs."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise BenchmarkError(
            f"Can't read {path} ({type(error).__name__}). Give a UTF-8 file with one class a line."
        ) from None
    if not (names := [line.strip() for line in lines if line.strip()]):
        raise BenchmarkError(f"{path} is empty. Give it one class a line.")
    return names


def _key(text: str) -> str:
    return " ".join(normalize("NFC", text).casefold().replace("_", " ").split())
