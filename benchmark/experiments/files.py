"""Reading the TOML files: experiments, profiles, recipes and the names of attacks."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field

from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.layout import Layout, Metric, Quoted
from benchmark.settings import Settings

HERE = Path(__file__).parent

Layer = dict[str, Any]
"""Fields of the Protocol, and tables of settings under an attack's name or `training`."""


class Experiment(Settings):
    name: str = ""
    """Empty for a user's file."""
    title: str
    layer: Layer
    profiles: dict[str, Layer] = Field(default_factory=dict)
    """What changes in each profile."""
    layout: Layout = Layout()
    quoted: Quoted | None = None

    def with_metric(self, metric: Metric) -> "Experiment":
        layout = self.layout.with_metrics(*self.layout.metrics, metric)
        return self.model_copy(update={"layout": layout})


def experiment_files() -> dict[str, Path]:
    folders = (HERE / kind for kind in ("tables", "figures", "studies"))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def read_experiment(name: str) -> Experiment:
    known = experiment_files()
    if name not in known and not name.lower().endswith(".toml"):
        raise unknown("experiment", name, known, ", or FILE.toml")
    return _parse(known.get(name, Path(name).expanduser()), name if name in known else "")


def read_command(name: str) -> Experiment:
    """Read the defaults of a command other than `run`."""
    return _parse(HERE / "commands" / f"{name}.toml", name)


def _parse(path: Path, name: str) -> Experiment:
    layer = _read(path)
    own: Layer = {k: layer.pop(k) for k in ("title", "profiles", "layout", "quoted") if k in layer}
    fields = {"name": name, "title": path.stem, **own, "layer": layer}
    experiment = Experiment.parse(fields)
    for profile in experiment.profiles:
        read_profile(profile)
    return experiment


def read_profile(name: str) -> Layer:
    profiles: dict[str, Layer] = _read(HERE / "profiles.toml")
    if name not in profiles:
        raise unknown("profile", name, profiles)
    return profiles[name]


def read_recipe(name: str) -> dict[str, Any]:
    recipes: dict[str, dict[str, Any]] = _read(HERE / "recipes.toml")
    if name not in recipes:
        raise unknown("recipe", name, recipes)
    return recipes[name]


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
