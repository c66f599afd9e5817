"""From the options of `benchmark train` to its units."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.api.job import Job
from benchmark.defenses.lite.defense import TRAINABLE
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.files import Experiment, Layer, read_command
from benchmark.experiments.layers import merge_settings, refuse_conflicts
from benchmark.models.model import Model
from benchmark.parsing import parse_override
from benchmark.runner.context import RunContext
from benchmark.runner.training_plan import plan_generators, plan_purifier
from benchmark.runner.units.network import NetworkUnit
from benchmark.runner.units.unit import Unit


@dataclass(frozen=True)
class Training:
    model: Model
    networks: Sequence[NetworkUnit]
    first: Sequence[Unit] = ()
    """The units that make their training data."""
    advice: str = ""


def generator_training(
    context: RunContext,
    surrogate: str | None,
    profile: str | None,
    options: Layer,
    overrides: Sequence[str],
    dry_run: bool,
) -> Training:
    options = options | _model_options(surrogate or "resnet50")
    experiment = Experiment(title="", layer={})
    protocol = Job.create(context, experiment, profile or "paper", options, overrides).protocol
    units, advice = plan_generators(protocol, context, dry_run), ""
    if units[0].attack.generator.cost() > 10 and context.hardware.device.type == "cpu":
        advice = "The paper's recipe is meant for a GPU. On a CPU, try --profile standard."
    return Training(units[0].surrogate.model, units, advice=advice)


def purifier_training(
    context: RunContext,
    defense: str,
    guide: str | None,
    options: Layer,
    overrides: Sequence[str],
    dry_run: bool,
) -> Training:
    """Overrides such as `nrp-lite.budget=1000` or `training.budget=1000` are for its recipe."""
    if defense not in TRAINABLE:
        raise unknown("defense to train", defense, TRAINABLE)
    tables, layers = ("training", defense), {text: parse_override(text) for text in overrides}
    refuse_conflicts([*layers.values()])
    settings = merge_settings([*layers.values()], *tables)
    others = [text for text, layer in layers.items() if not merge_settings([layer], *tables)]
    for text in others:
        if any(key == "recipe" or isinstance(value, dict) for key, value in layers[text].items()):
            raise BenchmarkError(f"--set {text} has no bearing on {defense}. Drop it.")
    options = options | _model_options(guide or TRAINABLE[defense].recipe.default_guide)
    protocol = Job.create(context, read_command("train-defense"), "paper", options, others).protocol
    unit = plan_purifier(defense, settings, protocol, context, dry_run)
    return Training(unit.setup.guide.model, [unit], [] if unit.done else unit.pairs)


def _model_options(name: str) -> Layer:
    return {"surrogates": [name], "victims": [name]}
