"""A victim's accuracy under the worst of a run's attacks for each image."""

from dataclasses import dataclass

import pandas as pd

from benchmark.analysis import masking
from benchmark.analysis.rates import Rate, rate
from benchmark.analysis.run import Run


@dataclass(frozen=True)
class Robustness:
    """Accuracies are in percent, over all the labelled images."""

    victim: str
    clean: float
    after: dict[str, float]
    """By direct attack: the accuracy after it and all the attacks before it."""
    is_robust: pd.Series
    """By image: whether it kept its label under every attack, transferred ones too."""
    worst: Rate
    failed_checks: tuple[str, ...]
    """The masking checks that it failed. With any, the true accuracy may be far lower."""


def robustness(run: Run) -> list[Robustness]:
    """Return an entry for each victim that was attacked directly."""
    return [_of_victim(run, victim) for victim in run.manifest.direct]


def failed_checks(run: Run) -> dict[str, tuple[str, ...]]:
    """Return the failed masking checks of the victims that were attacked through their gradient.

    A victim may be a surrogate under another name, which is then the one that is listed.
    """
    models, protocol = run.manifest.models, run.manifest.protocol
    attacked = [*protocol.victims] if protocol.direct_attacks else []
    for name in filter(models.__contains__, protocol.surrogates):
        same = set(models[name].same_weights).intersection(protocol.victims)
        # A defense's failed check says nothing about the classifier behind it.
        if any(models[victim].backbone or not models[name].backbone for victim in same):
            attacked.append(name)
    failed = {name: models[name].failed_checks for name in attacked}
    return failed | {found.victim: found.failed_checks for found in robustness(run)}


def _of_victim(run: Run, victim: str) -> Robustness:
    manifest, result = run.manifest, run.manifest.direct[victim]
    survived = pd.Series(result.survived)
    passed = {name: survived > place for place, name in enumerate(result.attacks, 1)}
    bounded = [row.attack for row in manifest.rows if row.bounded]
    records = run.records[(run.records.victim == victim) & run.records.attack.isin(bounded)]
    mistakes = records[records.prediction != records.label]
    is_robust = (survived > len(passed)) & ~survived.index.isin(mistakes.image)

    failed = list(manifest.models[victim].failed_checks)
    if result.with_gradient:
        withstood = passed[result.with_gradient[-1]]
        white_box = [name for name, info in manifest.models.items() if victim in info.same_weights]
        transferred = mistakes[~mistakes.surrogate.isin(white_box)]
        others = {
            "square_beats_gradients": survived <= len(passed),
            "transfer_beats_gradients": survived.index.isin(transferred.image),
        }
        for check, is_fooled in others.items():
            if 100 * (withstood & is_fooled).mean() > masking.TOLERANCE:
                failed.append(check)
    return Robustness(
        victim,
        clean=100 * (survived > 0).mean(),
        after={name: 100 * kept.mean() for name, kept in passed.items()},
        is_robust=is_robust,
        worst=rate(is_robust, survived.index, manifest.layout.confidence),
        failed_checks=tuple(failed),
    )
