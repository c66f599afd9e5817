"""How an experiment is shown, and the published figures beside it. None of it changes a result."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field, model_validator

from benchmark.settings import Settings

Metric = Literal["tasr", "uasr", "accuracy", "asr_correct"]
"""Targeted success, untargeted success, accuracy under attack, or the success of the run's goal on
the images that the victim had right when clean."""
Figure = Literal["bars", "sweep", "frontier", "frequencies", "perturbations", "targets"]

Rates = dict[str, dict[str, tuple[float, ...]]]


class Panel(Settings):
    """Victims that share a heading and a mean."""

    title: str = ""
    victims: tuple[str, ...]
    mean: Literal["black-box", "complete", "none"] = "black-box"
    """`black-box` averages the black-box victims that were scored. `complete` needs them all."""

    @property
    def shows_mean(self) -> bool:
        """The mean of one victim would only repeat its column."""
        return self.mean != "none" and len(self.victims) > 1


class Layout(Settings):
    panels: tuple[Panel, ...] = ()
    metrics: tuple[Metric, ...] = Field(("tasr",), min_length=1)
    confidence: float = Field(95, gt=0, lt=100)
    figures: tuple[Figure, ...] = ()
    notes: tuple[str, ...] = ()

    def with_metrics(self, *metrics: Metric) -> "Layout":
        return self.model_copy(update={"metrics": tuple(dict.fromkeys(metrics))})

    def panels_of(self, victims: Sequence[str]) -> list[Panel]:
        """Return the panels with only the run's victims, and another for any victim in none."""
        placed = {victim for panel in self.panels for victim in panel.victims}
        kept = [
            panel.model_copy(update={"victims": tuple(v for v in panel.victims if v in victims)})
            for panel in self.panels
        ]
        has_titles = any(panel.title for panel in kept if panel.victims)
        rest = Panel(
            title="Other victims" if has_titles else "",
            victims=tuple(victim for victim in victims if victim not in placed),
        )
        return [panel for panel in (*kept, rest) if panel.victims]


class Quoted(Settings):
    """Published success rates, by surrogate and attack, in the order of `victims`."""

    source: str
    victims: tuple[str, ...]
    rates: Rates = Field(default_factory=dict)
    untargeted: Rates = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_rows(self) -> "Quoted":
        tables = *self.rates.values(), *self.untargeted.values()
        if any(len(row) != len(self.victims) for attacks in tables for row in attacks.values()):
            raise ValueError("Each row needs one rate for each victim")
        return self

    def mean(
        self, surrogate: str, attack: str, victims: Sequence[str], metric: Metric = "tasr"
    ) -> float | None:
        """Return the mean over exactly these victims, or None if one has no figure."""
        table = {"tasr": self.rates, "uasr": self.untargeted}.get(metric, {})
        row = dict(zip(self.victims, table.get(surrogate, {}).get(attack, ()), strict=False))
        return fmean(row[victim] for victim in victims) if row.keys() >= set(victims) else None
