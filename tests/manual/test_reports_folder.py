"""`reports/` is what `benchmark report` makes of `results/`, and nothing else."""

import re
import shlex
from pathlib import Path

import pytest

from benchmark.analysis.run import Run
from benchmark.report.text.provenance import repeat_command

ROOT = Path(__file__).parents[2]
REPORTED, UNREPORTED = (
    re.findall(r"^\| `([^`]+)", table, flags=re.MULTILINE)
    for table in (ROOT / "results/README.md").read_text().split("## Not in the report")
)


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): content(path) for path in paths}


def content(path):
    """Of a chart, only its texts: where they are drawn depends on Matplotlib's version."""
    if path.suffix == ".pdf":
        return None

    def texts(chart):
        return str(re.findall("<text[^>]*>([^<]*)", chart[0]))

    return re.sub("<svg .*?</svg>", texts, path.read_text("utf-8"), flags=re.DOTALL)


def test_every_recorded_run_is_listed():
    assert {*REPORTED, *UNREPORTED} == {path.name for path in ROOT.glob("results/*/")}


def test_the_committed_report_is_that_of_the_committed_records(cli):
    runs = [ROOT / "results" / name for name in REPORTED]
    for name in ("index.html", "index.md"):
        cli("report", *runs, "--out", Path("reports", name))
    if files(Path("reports")) != files(ROOT / "reports"):
        pytest.fail("reports/ is out of date. results/README.md says how to render it again.")
    assert not any("data:image/jpeg" in page.read_text() for page in Path().rglob("*.html"))


@pytest.mark.pretrained
@pytest.mark.parametrize("name", REPORTED)
def test_the_command_to_repeat_a_run_works_as_printed(name, cli, shared, tmp_path, monkeypatch):
    """It is run in a clone, beside a folder of training photos."""
    monkeypatch.setattr("benchmark.cli.preview.seconds_per_cost", lambda _: 1)  # It takes seconds.
    Path("results").symlink_to(ROOT / "results")
    Path("imagenet-1000").symlink_to(shared / "data/train")
    (tmp_path / "user").mkdir()
    (tmp_path / "user/nips2017").symlink_to(shared / "data/nips2017")
    _, *arguments = shlex.split(repeat_command(Run.open(ROOT / "results" / name).manifest))
    assert "--out" not in arguments
    assert "Craft " in cli(*arguments, "--dry-run").out
