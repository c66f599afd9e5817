"""A run's records as arrays with an entry for each pair of image and target."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from benchmark.analysis.manifest import RowInfo
from benchmark.analysis.run import CELL, Run
from benchmark.experiments.layout import Metric


class PairResults:
    def __init__(self, run: Run) -> None:
        self.manifest = run.manifest
        self._cells = run.records.groupby(CELL, sort=False).indices
        numbers = run.records.select_dtypes("number")
        self._columns = {name: numbers[name].to_numpy() for name in numbers}
        first = run.records.iloc[next(iter(self._cells.values()), [])]
        self._firsts = ~first.image.duplicated().to_numpy()
        # By content, since an export has a copy of an image for each of its targets.
        self.images: np.ndarray = pd.factorize(first.image.map(self.manifest.images))[0]
        self.labels: np.ndarray = first.label.to_numpy()
        self.targets: np.ndarray = first.target.to_numpy()

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The metrics that can be computed. All except `tasr` need a label for every image."""
        if self.manifest.protocol.goal == "untargeted":
            return "uasr", "accuracy"
        return ("tasr", "uasr", "accuracy") if (self.labels >= 0).all() else ("tasr",)

    def scored(self, row: RowInfo, victims: Sequence[str]) -> tuple[str, ...]:
        return tuple(v for v in victims if (row.surrogate, row.attack, v) in self._cells)

    def white_box(self, row: RowInfo, victim: str) -> bool:
        surrogate = self.manifest.models.get(row.surrogate)
        return surrogate is not None and victim in surrogate.same_weights

    def black_box(self, row: RowInfo, victims: Sequence[str]) -> tuple[str, ...]:
        """Return the victims that were scored and don't have the surrogate's weights."""
        return tuple(v for v in self.scored(row, victims) if not self.white_box(row, v))

    def column(self, row: RowInfo, victim: str, name: str) -> np.ndarray:
        values: np.ndarray = self._columns[name][self._cells[row.surrogate, row.attack, victim]]
        return values

    def clean_accuracy(self, row: RowInfo, victims: Sequence[str]) -> float:
        """Return it in percent. Each image counts once, even one that wasn't attacked."""
        shares = self.hits(row, victims, "accuracy", clean=True)[self._firsts].tolist()
        for image in self.manifest.unpaired.values():
            shares.append(fmean(image.predictions[victim] == image.label for victim in victims))
        return 100 * fmean(shares)

    def hits_on_correct(
        self, row: RowInfo, victims: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the successes and the images of the records whose clean prediction is right."""
        hits = np.concatenate([self.hits(row, [victim]) for victim in victims])
        correct = np.concatenate([self.hits(row, [v], "accuracy", clean=True) for v in victims])
        return hits[correct == 1], np.tile(self.images, len(victims))[correct == 1]

    def hits(
        self,
        row: RowInfo,
        victims: Sequence[str],
        metric: Metric | None = None,
        clean: bool = False,
    ) -> np.ndarray:
        """For each pair, return the share of victims for which it counts towards `metric`.

        By default, that is the success of the run's goal.
        """
        metric = metric or self.manifest.success_metric
        name = "clean_prediction" if clean else "prediction"
        answers = np.stack([self.column(row, victim, name) for victim in victims])
        same = answers == (self.targets if metric == "tasr" else self.labels)
        shares: np.ndarray = (~same if metric == "uasr" else same).mean(0)
        return shares
