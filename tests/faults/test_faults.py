"""The suite gate must fail for each of these faults. Run by `tox -e faults`, as each takes minutes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FAULTS = {
    "a flipped gradient": (
        "baselines/iterative.py",
        "images.detach().sub(",
        "images.detach().add(",
    ),
    "a dropped low-pass": ("lfaa/attack.py", "low_pass(images, self.k, self.border)", "images"),
    "a wrong normalisation": ("benchmark/models/hub.py", "self.config.mean,", "(0.5, 0.5, 0.5),"),
    "a halved budget": ("benchmark/attack/budget.py", "clone(), eps / 255)", "clone(), eps / 510)"),
}


def copy_with(fault, folder):
    for package in ("benchmark", "baselines", "lfaa"):
        shutil.copytree(ROOT / package, folder / package)
    file, right, wrong = FAULTS[fault]
    source = (folder / file).read_text()
    assert source.count(right) == 1
    (folder / file).write_text(source.replace(right, wrong))


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_fails(fault, tmp_path):
    copy_with(fault, tmp_path)
    benchmark, data = [sys.executable, "-m", "benchmark"], os.environ.get("NIPS2017", "nips2017")
    run = ["run", "--experiment", "gate", "--data", data, "--out", "run", "--strict"]
    subprocess.run([*benchmark, *run], cwd=tmp_path, check=True)
    check = ["check", "run", "--baseline", ROOT / "results/gate"]
    assert subprocess.run([*benchmark, *check], cwd=tmp_path).returncode == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_still_fits_the_code(fault, tmp_path):
    copy_with(fault, tmp_path)
