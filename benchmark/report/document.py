"""Any set of runs as one report. Each part is computed when a format first needs it."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import cached_property
from itertools import count

from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.run import Run
from benchmark.analysis.series import find_series
from benchmark.report.figures.charts import learning_curves, result_charts
from benchmark.report.figures.image_grids import ImageGrid, image_grids
from benchmark.report.figures.svg import Chart
from benchmark.report.series import Comparison, compare_series
from benchmark.report.table import Grid, tabulate
from benchmark.report.targets import success_by_target
from benchmark.report.text.captions import WEAK_BASELINES
from benchmark.report.text.claims import Scorecard, scorecard
from benchmark.report.text.differences import Difference, differences
from benchmark.report.text.provenance import Facts, provenance


class Section:
    """One run in a report. `suffix` tells it from other runs with the same short title."""

    def __init__(self, run: Run, suffix: str) -> None:
        self._run = run
        self.table = tabulate(run)
        self.manifest = run.manifest
        self.title = run.manifest.title + suffix
        self.name = run.manifest.title.partition(": ")[0] + suffix

    @cached_property
    def results(self) -> PairResults:
        return PairResults(self._run)

    @cached_property
    def charts(self) -> list[Chart]:
        return result_charts(self.manifest, self.table.summary)

    @cached_property
    def by_target(self) -> tuple[Grid | None, list[Chart]]:
        return success_by_target(self.table, self.results)

    @cached_property
    def curves(self) -> list[Chart]:
        return learning_curves(self.manifest, self.table.summary)

    @cached_property
    def image_grids(self) -> list[ImageGrid]:
        return image_grids(self.results, self._run.gallery)

    @property
    def provenance(self) -> dict[str, Facts]:
        return provenance(self.manifest)


class Report:
    def __init__(self, runs: Sequence[Run]) -> None:
        repeats: Counter[str] = Counter()
        self.sections: dict[str, Section] = {}
        """The keys are safe to use as anchors and in file names."""
        self._series = find_series([run.manifest for run in runs])
        for index, run in enumerate(runs):
            manifest = run.manifest
            repeats[short := manifest.title.partition(": ")[0]] += 1
            suffix = f" (run {repeats[short]})" if repeats[short] > 1 else ""
            if any(index in series for series in self._series):
                suffix = f" (ε = {manifest.protocol.eps}, seed {manifest.protocol.seed})"
            key = _unique(manifest.experiment or "run", self.sections)
            self.sections[key] = Section(run, suffix)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """One for each group of runs that differ only in their seed or their ε."""
        tables = [section.table for section in self.sections.values()]
        return [compare_series([tables[index] for index in series]) for series in self._series]

    @property
    def title(self) -> str:
        first, *others = self.sections.values()
        attacks = "targeted attacks" if self.is_targeted else "attacks"
        return f"Transferable {attacks}, measured" if others else first.title

    @property
    def is_targeted(self) -> bool:
        return all(s.manifest.protocol.goal == "targeted" for s in self.sections.values())

    @cached_property
    def scorecard(self) -> Scorecard | None:
        return scorecard([section.results for section in self.sections.values()])

    @property
    def differences(self) -> list[Difference]:
        return differences({section.name: section.manifest for section in self.sections.values()})

    @property
    def weak_baselines(self) -> str:
        experiments = {section.manifest.experiment for section in self.sections.values()}
        return WEAK_BASELINES if experiments & {"table2", "table3"} else ""

    @cached_property
    def chart_files(self) -> dict[str, Chart]:
        files: dict[str, Chart] = {}
        for chart in (chart for comparison in self.comparisons for chart in comparison.charts):
            files[_unique(chart.name, files)] = chart
        for key, section in self.sections.items():
            for chart in (*section.charts, *section.by_target[1], *section.curves):
                files[_unique(f"{key}-{chart.name}", files)] = chart
        return {f"{stem}.svg": chart for stem, chart in files.items()}


def _unique(name: str, taken: Container[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:80].strip("-")
    return next(name for n in count(1) if (name := f"{stem}-{n}" if n > 1 else stem) not in taken)
