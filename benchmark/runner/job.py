"""What was asked, from the words that ask it to a plan. The commands and the API start here."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.experiments.files import Experiment, Layer
from benchmark.experiments.protocol import Protocol
from benchmark.experiments.resolve import resolve
from benchmark.models.hardware import Hardware
from benchmark.runner.store import Store
from benchmark.runner.workshop import Workshop


def set_up(
    experiment: Experiment,
    profile: str,
    options: Layer,
    overrides: Sequence[str] | None,
    device: str,
    precision: str,
    cache: Path | None,
    weights: Path | None = None,
) -> tuple[Protocol, Workshop]:
    """An option that is None is left to the profile and the experiment."""
    workshop = Workshop(Hardware.choose(device, precision), Store.at(cache), weights)
    given = {name: value for name, value in options.items() if value is not None}
    return resolve(experiment, profile, given, overrides or (), workshop.count_classes), workshop
