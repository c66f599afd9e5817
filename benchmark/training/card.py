"""A generator's card: the record of how it was trained, which its file holds."""

from typing import Any

from benchmark.settings import Settings

FORMAT = 2
"""Format 1 only lacks some fields and settings. Their defaults are right for it."""
LEARNED_FROM = 10
"""A target whose held-out success is below this percentage is reported as not learned."""


class CurvePoint(Settings):
    """A point of a learning curve."""

    seen: int
    """Training images so far, per target."""
    loss: float
    """The mean since the last check."""
    success: dict[int, float]
    """By target: the percentage of held-out images that the surrogate classifies as it."""

    @property
    def mean_success(self) -> float:
        return sum(self.success.values()) / len(self.success)


class Card(Settings):
    format: int = FORMAT
    attack: str
    settings: dict[str, Any]
    surrogate: str
    surrogate_sha256: str
    defense_settings: tuple[str, ...] = ()
    """If the surrogate has a defense. Its hash leaves them out."""
    classes: int
    """The surrogate's number of classes."""
    targets: tuple[int, ...]
    eps: int
    size: int | None = None
    """The crafting size that it was trained for."""
    seed: int
    photos: tuple[str, ...]
    """Content hashes of the training photos, so that none of them is ever scored."""
    curve: tuple[CurvePoint, ...]
    abandoned_at: tuple[int, ...] = ()
    """For each attempt that was given up, its images per target. The curve is the last one's."""
    seconds: float
    environment: dict[str, Any]

    @property
    def unlearned(self) -> list[int]:
        return [target for target, rate in self.curve[-1].success.items() if rate < LEARNED_FROM]
