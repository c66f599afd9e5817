"""Each figure with decimals in the manual's results is that of the records in `results/`."""

import re
from functools import cache
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

from benchmark.analysis.leaderboard import ranking
from benchmark.analysis.pair_results import PairResults
from benchmark.analysis.rates import difference
from benchmark.analysis.run import Run
from benchmark.analysis.summary import paper, summarise
from benchmark.api.photo_attack import ITERATIVE
from benchmark.gate.changes import compare
from benchmark.parsing import base_of
from benchmark.report.plain_tables import plain_tables
from benchmark.report.table import TableCell
from benchmark.report.text.names import bounds, number, signed

ROOT = Path(__file__).parents[2]
FIGURE = re.compile(r"[+−]?(?<![\d.])\d+(?:,\d{3})*\.\d+(?!\.?\d)(?: \(\d+–\d+\))?")
SECTIONS = {}


def section(page, heading):
    """Registers what gives a section's figures, in their order on the page."""
    return lambda figures: SECTIONS.setdefault((page, heading), figures)


def printed(page):
    """By heading, apart from code."""
    text = re.sub("```.*?```|`.*?`", "", (ROOT / page).read_text(), flags=re.DOTALL)
    _, *parts = re.split("^#{2,} (.*)", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], map(FIGURE.findall, parts[1::2]), strict=True))


@cache
def recorded(name):
    return Run.open(ROOT / "results" / name)


@cache
def rows_of(name):
    return summarise(recorded(name))


class Row:
    """A row of a recorded run. With no victim, a figure is its mean."""

    def __init__(self, run, attack, surrogate=None):
        self.manifest = recorded(run).manifest
        (self.summary,) = (
            row
            for row in rows_of(run)
            if row.info.attack == attack and surrogate in (None, row.info.surrogate)
        )

    def rate(self, victim=None, metric="tasr"):
        return number(self._figures(victim).rates[metric].value)

    def with_interval(self, victim=None, metric="tasr"):
        cell = TableCell(self._figures(victim).rates[metric])
        return f"{cell.rate} ({cell.interval})"

    def quoted(self, victim=None, metric="tasr"):
        victims = self._figures(victim).victims
        return number(paper(self.manifest, self.summary.info, victims, metric))

    def whole(self):
        scored = (victim for victim, cell in self.summary.cells.items() if cell.rates)
        return [*map(self.rate, scored), self.with_interval()]

    def _figures(self, victim):
        return self.summary.cells[victim] if victim else self.summary.mean


def lead(run, ahead, behind, surrogate=None):
    """In the mean, with its interval, and then the paper's if it has one."""
    results = PairResults(recorded(run))
    rows = [Row(run, attack, surrogate).summary for attack in (ahead, behind)]
    ours = difference(*(results.hits(row.info, row.mean.victims) for row in rows), results.images)
    yield from map(signed, (ours.value, *bounds(ours, 1)))
    first, second = (paper(results.manifest, row.info, row.mean.victims) for row in rows)
    if first is not None:
        yield signed(first - second)


def block_of_table2(surrogate, figures):
    for attack in recorded("table2").manifest.protocol.attacks:
        yield from figures(row := Row("table2", attack.name, surrogate))
        if attack.name not in ("cfm", "lfaa-plus"):
            yield row.quoted()


def beside_published(run, victims=None):
    protocol = recorded(run).manifest.protocol
    for row in (Row(run, attack.name) for attack in protocol.attacks):
        for victim in victims or protocol.victims:
            yield from (row.with_interval(victim), row.quoted(victim))


@section("README.md", "Results")
def headline():
    return [*block_of_table2("resnet50", Row.whole), Row("frontier", "s4st").with_interval()]


@section("README.md", "Speed and limits")
def speed():
    """These are the extremes of the speed suite's two tables."""
    page = (ROOT / "docs/speed.md").read_text()
    for time in r"\d+", r"[\d.]+ ms.*?":
        ratios = re.findall(rf"^\| [\w-]+ on [\w-]+ \| {time} \| ([\d.]+)×", page, re.MULTILINE)
        yield from (number(extreme(map(float, ratios))) for extreme in (min, max))


@section("docs/results.md", "Table 1: the high-frequency swap")
def table1():
    rows = [Row("table1", attack) for attack in ("swap", "swap@k=1", "swap-clipped")]
    for figure in *(row.with_interval for row in rows), rows[0].quoted:
        yield from (figure(metric="uasr"), figure())


@section("docs/results.md", "Table 2: six models")
def table2():
    yield from block_of_table2("densenet121", lambda row: [row.with_interval()])
    for rivals in ("lfaa", "c-gsp"), ("lfaa", "cda"), ("lfaa", "logits"), ("lfaa-plus", "cfm"):
        for surrogate in "resnet50", "densenet121":
            yield from lead("table2", *rivals, surrogate)
    logits, zhaos = Row("table2", "logits", "resnet50"), Row("logit-2021", "logits@steps=300")
    for figure in logits.with_interval, logits.quoted, zhaos.quoted:
        yield figure("densenet121")
    yield from (figure("inception_v3") for figure in (logits.rate, zhaos.quoted, zhaos.rate))


@section("docs/results.md", "The paper's iterative baselines")
def ten_steps():
    for attack in recorded("ten-steps").manifest.protocol.attacks:
        short, long = Row("ten-steps", attack.name), Row("table2", base_of(attack.name), "resnet50")
        yield short.with_interval()
        yield from () if "momentum" in attack.name else (long.with_interval(),)
        yield short.quoted()


@section("docs/results.md", "Table 3: a hundred targets")
def table3():
    rows = [Row("table3", attack.name) for attack in recorded("table3").manifest.protocol.attacks]
    extras = [Row("table3-extra", attack) for attack in ("cfm", "lfaa-plus")]
    yield from (*map(Row.with_interval, rows + extras), *map(Row.quoted, rows))
    yield from lead("table3-extra", "cfm", "lfaa-plus")


@section("docs/results.md", "Table 4: defenses")
def table4():
    manifest = recorded("table4").manifest
    for attack in manifest.protocol.attacks:
        yield from map(Row("table4", attack.name).with_interval, manifest.layout.panels[1].victims)


@section("docs/results.md", "The ResNet family")
def family():
    yield from lead("resnet-family", "lfaa", "c-gsp")
    yield from FIGURE.findall(recorded("resnet-family").manifest.layout.notes[0])
    yield from (Row("resnet-family", attack).with_interval() for attack in ("cfm", "lfaa-plus"))


@section("docs/results.md", "The width of LFAA's filter")
def widths():
    yield from (Row("ablation-k", f"lfaa@k={k}").with_interval() for k in range(1, 8))
    yield from lead("ablation-k", "lfaa@k=4", "lfaa@k=3")


@section("docs/results.md", "The leaderboard")
def leaderboard():
    results, rows = PairResults(recorded("leaderboard")), rows_of("leaderboard")
    short, long = (ranking(results, rows, passes).places for passes in (20, 100))
    assert {place.rank for place in short} == {1}
    at_20 = {place.row.info.title: place.row.info.attack for place in short}
    for info in (place.row.info for place in long if place.rank == 1):
        row = Row("leaderboard", info.attack)
        yield Row("leaderboard", at_20[info.title]).with_interval()
        yield from (row.with_interval(), row.rate("vit_b16"))


@section("docs/results.md", "What transfer costs")
def frontier():
    scratch = "lfaa-plus@pretrained=false"
    for attack in scratch, "po-trip", "lfaa", "lfaa-plus", "cfm", "ce", "logits", "s4st":
        row = Row("frontier", attack)
        yield from (row.with_interval(), number(row.summary.tflop), number(row.summary.psnr))
    yield from lead("frontier", "s4st", "cfm")
    yield from lead("frontier", scratch, "logits")


@section("docs/results.md", "Logits beside its authors")
def zhao():
    return beside_published("logit-2021")


@section("docs/results.md", "CFM beside its authors")
def cfm():
    return beside_published("cfm-2023")


@section("docs/results.md", "CFM's baselines beside its authors")
def cfm_baselines():
    return beside_published("cfm-2023-baselines", ["resnet18", "densenet121"])


@section("docs/results.md", "LFAA's open choices")
def choices():
    for attack in recorded("lfaa-choices").manifest.protocol.attacks:
        yield from map(Row("lfaa-choices", attack.name).with_interval, ("resnet50", None))


@section("docs/generators.md", "Tuning")
def tuning():
    for settings in "@loss=logit", "@loss=logit,lr=0.015", "":
        for attack in "cda", "c-gsp", "lfaa":
            row = Row("tuning", attack + settings)
            yield from (row.rate("resnet50"), row.with_interval())


@section("docs/purifiers.md", "Results")
def purifiers():
    iterative = (Row("purifiers-iterative", attack) for attack in ("logits", "cfm"))
    rows = Row("purifiers", "lfaa-plus"), *iterative
    yield from (number(cell.clean_acc) for cell in rows[0].summary.cells.values())
    for row in rows:
        yield from map(row.with_interval, row.manifest.protocol.victims)
    protocol = recorded("adaptive").manifest.protocol
    for defended in protocol.surrogates:
        yield Row("adaptive", protocol.attacks[0].name, defended).with_interval(defended)


@section("docs/photos.md", "The default attack")
def photo_default():
    yield Row("photo-check", ITERATIVE).with_interval()
    for passes in 100, 200, 400:
        for attack in f"s4st@steps={passes}", f"s4st@copies=4,steps={passes // 4}":
            yield Row("photo-default", attack).with_interval()


@section("docs/plus.md", "Results")
def lfaa_plus():
    yield from (shipped := Row("plus", "lfaa-plus")).whole()
    yield from Row("plus-default", "lfaa-plus@pretrained=false").whole()
    yield from Row("plus-other-classes", "lfaa-plus").whole()
    yield Row("table2", "lfaa", "resnet50").quoted()
    yield from (number(shipped.summary.psnr), number(shipped.summary.ssim, 2))


@section("docs/plus.md", "What each part adds")
def its_parts():
    for part in "", "@fade=0", "@refine=false", "@high_pass=false", "@k=4", "@affine=false":
        yield from Row("plus-ablation", f"lfaa-plus{part}").whole()


@section("docs/plus.md", "Other settings for transformers")
def its_other_settings():
    for attack in recorded("plus-tuning").manifest.protocol.attacks:
        yield from Row("plus-tuning", attack.name).whole()


@section("docs/gate.md", "This project's gate")
def the_gates_spread():
    runs = map(recorded, ("gate-spread/bf16", "gate-spread/bf16-2", "gate-spread/fp32"))
    changes = pd.concat(pd.DataFrame(compare(*pair)) for pair in permutations(runs, 2))
    assert set(changes.status) == {"steady"}
    largest = changes.change.abs().groupby([changes.attack.str.contains("@"), changes.measure])
    for trained in False, True:
        for measure, digits in {"success": 1, "kept_success": 1, "margin": 2, "rms": 2}.items():
            yield number(largest.max()[trained, measure], digits)


@pytest.mark.parametrize(("page", "heading"), SECTIONS)
def test_a_sections_figures_are_the_records(page, heading):
    assert printed(page)[heading] == list(SECTIONS[page, heading]())


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_no_section_of_results_goes_unchecked(page):
    with_figures = {(page, heading) for heading, figures in printed(page).items() if figures}
    assert with_figures <= SECTIONS.keys()


@pytest.mark.parametrize(
    ("run", "figures"), [("logit-2021", 18), ("cfm-2023", 4), ("cfm-2023-baselines", 24)]
)
def test_the_published_figures_lie_inside_our_intervals(run, figures):
    *_, published = plain_tables(recorded(run).manifest, rows_of(run), [])
    assert [row[-1] for row in published.rows] == ["inside"] * figures
