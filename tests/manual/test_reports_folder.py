"""`reports/` is what `benchmark report` makes of `results/`, and nothing else."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOT_REPORTED = {"gate", "gate-spread"}


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_text("utf-8") for path in paths}


def recorded():
    """In the order in which `results/README.md` lists them."""
    lines = (ROOT / "results/README.md").read_text().splitlines()
    return [line.split("`")[1] for line in lines if line.startswith("| `")]


def test_every_recorded_run_is_listed():
    assert set(recorded()) == {path.name for path in ROOT.glob("results/*/")}


def test_the_committed_report_is_that_of_the_committed_records(cli):
    runs = [ROOT / "results" / name for name in recorded() if name not in NOT_REPORTED]
    for name in ("index.html", "index.md"):
        cli("report", *runs, "--out", Path("reports", name))
    if files(Path("reports")) != files(ROOT / "reports"):
        pytest.fail("reports/ is out of date. results/README.md says how to render it again.")
    assert "data:image/jpeg" not in Path("reports/index.html").read_text()
