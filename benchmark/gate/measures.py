"""What each gate measures. A measure is the mean of a value for each pair, image or record."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pandas as pd

from benchmark.analysis.run import CELL

ROW, VICTIM = ["surrogate", "attack"], ["victim"]


class Measure(NamedTuple):
    name: str
    unit: str
    scope: list[str]
    """The columns to group by. There is one figure for each group."""
    worse: Literal["lower", "higher", "either"]
    values: Callable[[pd.DataFrame, pd.DataFrame], pd.Series]
    """Computes the values from one run's records and the baseline's. NaN means unknown."""
    over: Literal["pairs", "images", "records"] = "pairs"
    """What has a value: each pair of image and target, each image, or each pair on each victim."""


def _recorded(column: str) -> Callable[[pd.DataFrame, pd.DataFrame], pd.Series]:
    return lambda records, _: records[column]


def _predicts(prediction: str, truth: str) -> Callable[[pd.DataFrame, pd.DataFrame], pd.Series]:
    return lambda records, _: (
        100 * (records[prediction] == records[truth]).astype(float).where(records[truth] >= 0)
    )


def _success(records: pd.DataFrame, _: pd.DataFrame) -> pd.Series:
    return 100 * records.success


def _clean_flips(records: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    return 100 * (records.clean_prediction != baseline.clean_prediction)


def _clean_drift(records: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    # The absolute change, since a wrong normalisation moves margins both up and down.
    return (records.clean_margin - baseline.clean_margin).abs()


def _share_of_baseline(records: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    """Return values whose mean is the row's successes, in percent of the baseline's."""
    rate = baseline.success.groupby([records[c] for c in ROW])
    return 100 * records.success / rate.transform("mean")


MEASURES = {
    "suite": [
        Measure("success", "%", CELL, "lower", _success),
        Measure("kept_success", "%", ROW, "lower", _share_of_baseline, over="records"),
        Measure("margin", "logits", CELL, "lower", _recorded("margin")),
        Measure("linf", "grey levels", ROW, "either", _recorded("linf")),
        Measure("rms", "grey levels", ROW, "either", _recorded("rms")),
        Measure("clean_flips", "%", VICTIM, "higher", _clean_flips),
        Measure("clean_drift", "logits", VICTIM, "higher", _clean_drift),
    ],
    "model": [
        Measure(
            "clean_accuracy", "%", VICTIM, "lower", _predicts("clean_prediction", "label"), "images"
        ),
        Measure("robust_accuracy", "%", VICTIM, "lower", _recorded("robust"), "images"),
        Measure("success", "%", CELL, "higher", _success),
        Measure("accuracy", "%", CELL, "lower", _predicts("prediction", "label")),
    ],
}
OPTIONAL = ("kept_success", "robust_accuracy")
"""Measures that are skipped if a row has no success, or a run has no direct attack."""
