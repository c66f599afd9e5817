"""Reading the TOML files: experiments, profiles and the names of attacks."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import Field, model_validator

from benchmark.errors import BenchmarkError, unknown
from benchmark.settings import Settings

HERE = Path(__file__).parent

Layer = dict[str, Any]
"""Fields of the Protocol, and tables of settings under an attack's name or `training`."""


class Quoted(Settings):
    """Published success rates, by surrogate and attack, in the order of `victims`."""

    source: str
    victims: tuple[str, ...]
    rates: dict[str, dict[str, tuple[float, ...]]]

    @model_validator(mode="after")
    def _check_rows(self) -> "Quoted":
        rows = (row for attacks in self.rates.values() for row in attacks.values())
        if any(len(row) != len(self.victims) for row in rows):
            raise ValueError("Each row needs one rate for each victim")
        return self

    def mean(self, surrogate: str, attack: str, victims: Sequence[str]) -> float | None:
        """Over exactly these victims, or None if any has no figure."""
        row = dict(zip(self.victims, self.rates.get(surrogate, {}).get(attack, ()), strict=False))
        return fmean(row[victim] for victim in victims) if row.keys() >= set(victims) else None


class Experiment(Settings):
    title: str
    layer: Layer
    profiles: dict[str, Layer] = Field(default_factory=dict)
    """What changes in each profile."""
    quoted: Quoted | None = None


def experiment_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(HERE.glob("tables/*.toml"))}


def read_experiment(name: str) -> Experiment:
    known = experiment_files()
    if name not in known and not name.lower().endswith(".toml"):
        raise unknown("experiment", name, known, ", or FILE.toml")
    path = known.get(name, Path(name).expanduser())
    layer = _read(path)
    own: Layer = {key: layer.pop(key) for key in ("title", "profiles", "quoted") if key in layer}
    experiment = Experiment.parse({"title": path.stem, **own, "layer": layer})
    for profile in experiment.profiles:
        read_profile(profile)
    return experiment


def read_profile(name: str) -> Layer:
    profiles: dict[str, Layer] = _read(HERE / "profiles.toml")
    shipped = profiles.pop("shipped")
    if name not in profiles:
        raise unknown("profile", name, profiles)
    profile = profiles[name]
    return profile | {"training": shipped} if profile.get("training") == "shipped" else profile


def attack_references() -> dict[str, str]:
    return _read(HERE / "attacks.toml")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BenchmarkError(f"Can't read {path} ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise BenchmarkError(f"{path} isn't UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BenchmarkError(f"{path} isn't valid TOML: {error}.") from None
