"""The findings at the top of a report, and the pages that its runs go on."""

import re
from html import unescape
from pathlib import Path

import pytest
from made_up_runs import RATES, SIX, ablation, leaderboard, made_up, table1, table2, table3, table4

from benchmark.analysis.run import Run
from benchmark.experiments.layout import Layout, Panel
from benchmark.report import html, markdown
from benchmark.report.document import Report
from benchmark.report.folder import write
from benchmark.report.text import names


def test_the_findings_come_from_the_records():
    assert Report([table1(), table2(RATES | {"lfaa": 30, "cda": 54})]).findings == [
        "The LFAA paper reproduces in part: of its 11 claims, 3 hold, 1 doesn't hold, 2 are too "
        "close to call and 5 weren't measured.",
        "With narrow generators (width 16 of 64), LFAA reaches 30.0% targeted success from "
        "ResNet-50 on 4 unseen models, where the paper prints 42.0%.",
        "The strongest attack in Table 2 is C-GSP, at 55.0%, tied with CDA.",
        "Not measured, for lack of weights: VGG-19-BN.",
    ]


def test_a_paper_that_reproduces_only_in_its_other_claims_is_said_to():
    first, *_ = Report([table1(), table2(RATES | {"lfaa": 10})]).findings
    assert first.startswith("The LFAA paper reproduces in part")
    assert first.endswith("; no claim that LFAA beats another attack is confirmed.")


def test_a_leaderboard_names_the_strongest_at_equal_cost_and_comes_after_the_tables():
    report = Report([leaderboard(), table2()])
    assert report.findings[-2] == (
        "At an equal cost of 300 gradient passes an image, the strongest of 25 attacks is rapa, "
        "at 78.0%, tied with everywhere-cfm, ftm and CFM (on 100 images and 5 models)."
    )
    assert [section.key for section in report.pages(True)[0].sections] == ["table2", "leaderboard"]


def test_without_a_leaderboard_the_frontier_says_what_is_strongest_at_equal_cost():
    frontier = Run.open(Path(__file__).parents[2] / "results/frontier")
    report = Report([table2(), frontier])
    assert "no claim that" not in report.findings[0]
    (sentence,) = (found for found in report.findings if found.startswith("Counting the cost"))
    rows = {row.info.attack: row for row in report.sections["frontier"].table.summary}
    best = rows["s4st"]
    assert sentence.endswith(
        f"{best.mean.success.value:.1f}% for {best.tflop:,.0f} TFLOP, by S4ST."
    )
    assert "Logits" not in sentence  # CFM costs less, and is stronger.
    assert sentence in report.findings_of(report.sections["frontier"])
    assert sentence not in Report([table2(), frontier, leaderboard()]).findings


def test_a_users_run_says_nothing_of_the_paper():
    report = Report([made_up({"dim": 5, "my.py:f": 50})])
    assert report.findings == ["The strongest attack in the table is my.py:f, at 50.0%."]
    assert report.glossary == ({"DIM": report.glossary[0]["DIM"]}, {})
    assert "Low-Frequency" not in html.render(report)


@pytest.mark.parametrize(
    ("run", "start", "words", "size"),
    [
        (
            table1,
            "Swapping",
            "Holds in direction only",
            "Ours 60.0%, the paper's 34.2%.",
        ),
        (
            lambda: table2(RATES | {"lfaa": 67}),
            "LFAA transfers better than C",
            "Holds. Tested with narrow generators and on 4 of the paper's 5 victims",
            "Ours +12.0 points, the paper's +11.8.",
        ),
        (
            table4,
            "On average over seven",
            "Not measured. On our stand-ins: holds. Tested with narrow generators",
            "",
        ),
    ],
)
def test_a_verdict_has_its_conditions_and_leaves_the_size_apart(run, start, words, size):
    report = Report([run()])
    (found,) = (j for j in report.scorecard.judgements if j.claim.statement.startswith(start))
    assert (found.words, found.size) == (words, size)
    assert all(words in unescape(page) for page in (html.render(report), markdown.render(report)))


@pytest.mark.parametrize("kind", ["html", "md"])
def test_the_papers_tables_come_first_and_studies_get_pages(kind, tmp_path):
    index, pages = tmp_path / f"index.{kind}", tmp_path / "index-pages"
    write(Report([ablation(), table3(), table2(), made_up()]), kind, index)
    front = index.read_text()
    assert re.findall(r"(?:<h2>|\n## )Table (\d)", front) == ["2", "3"]
    assert re.findall(r"index-pages/([\w.-]+)", front) == [f"ablation-k.{kind}", f"run.{kind}"]
    assert "LFAA (k=5)" in (page := (pages / f"ablation-k.{kind}").read_text())
    assert all((pages / link).exists() for link in re.findall(r'[("](\.\./[^)"]+)', page))

    (pages / f"mine.{kind}").write_text("Mine")
    write(Report([table2(), made_up()]), kind, index)
    assert {file.stem for file in pages.iterdir()} == {"run", "mine"}


def test_printed_to_the_terminal_one_page_has_every_run():
    assert "LFAA (k=5)" in html.render(Report([table2(), ablation()]))


@pytest.mark.parametrize("render", [html.render, markdown.render])
def test_each_note_appears_once(render):
    report = Report([table2(), table4(), table2()])
    page = unescape(render(report)).replace("\\", "")
    notes = {note for section in report.sections.values() for note in section.table.notes}
    assert len(notes) > 4
    assert {page.count(note) for note in notes} == {1}


@pytest.mark.parametrize(
    "written", ["--out results/a", "--out='a b' --export x", "--out 'it'\"'\"'s' --cache units"]
)
def test_the_command_to_repeat_a_run_overwrites_nothing(written):
    run = made_up(command=f"benchmark run --table 2 {written} --profile standard")
    assert Report([run]).sections["run"].command == "benchmark run --table 2 --profile standard"


def test_a_damaged_run_gets_one_line(cli):
    table2().save(Path("run"))
    manifest = Path("run/manifest.json").read_text()
    for damaged in manifest[:-99], "[]", manifest.replace('"rows"', '"rose"'), "":
        Path("run/manifest.json").write_text(damaged)
        [line] = cli("report", "run", "--out", "a.html", status=2).err.splitlines()
        assert re.search("run isn't a run|manifest.json is damaged", line)


def test_a_repeated_title_is_told_apart_by_new_attacks_or_else_by_number():
    runs = [made_up({"lfaa": 30}), made_up({"cfm": 70, "dim": 9}), made_up({"cfm": 60})]
    first, *others = (section.name for section in Report(runs).sections.values())
    assert others == [f"{first} (CFM and DIM)", f"{first} (run 3)"]


def test_rows_name_their_generators_in_words():
    page = markdown.render(Report([made_up({"lfaa": 30, "lfaa-plus@pretrained=false": 60})]))
    assert "**LFAA** (width 16, …)" in page
    assert "**LFAA+ (trained from scratch, ours, texture)**" in page
    assert names.variant(["photos=1000"]) == "1,000 training photos"


def test_a_grid_without_any_measurement_comes_last():
    [section] = Report([Run.open(Path(__file__).parents[2] / "results/table4")]).sections.values()
    assert section.manifest.layout.panels[0].title == "The paper's seven defenses"
    assert section.table.grids[-1].title == "The paper's seven defenses"


def test_the_strongest_attack_is_named_with_its_surrogate_and_victims():
    rates = {"dim": 30, "logits": 10}
    (found,) = Report([made_up(rates, surrogates=SIX[:2])]).findings
    assert found == "The strongest attack in the table from ResNet-50 is DIM, at 30.0%."
    panels = Panel(title="A", victims=SIX[:3]), Panel(title="B", victims=SIX[3:])
    (found,) = Report([made_up(rates, layout=Layout(panels=panels))]).findings
    assert "by the mean over DenseNet-121 and VGG-19-BN, is DIM" in found


def test_a_rate_at_another_eps_is_not_compared_with_the_papers():
    found = Report([table2(protocol={"eps": 32})]).findings[1]
    assert found.endswith("on 4 unseen models, with eps=32, which the paper didn't use.")
