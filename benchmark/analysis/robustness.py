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
    """Return the failed masking checks of each victim that was attacked through its gradient."""
    manifest = run.manifest
    white_box = [name for name in manifest.protocol.victims if name in manifest.protocol.surrogates]
    failed = {name: manifest.models[name].failed_checks for name in white_box}
    if manifest.protocol.direct_attacks:
        failed = {name: manifest.models[name].failed_checks for name in manifest.protocol.victims}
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
        transferred = mistakes[~mistakes.surrogate.isin(manifest.models[victim].same_weights)]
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
