"""The suite gate must fail for each of these faults. Each takes minutes: see `tox -e faults`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark.models.lookup import find_model
from benchmark.runner import fingerprint
from benchmark.runner.fingerprint import NOT_HASHED

ROOT = Path(__file__).parents[2]
FAULTS = {
    "a flipped gradient": (
        "baselines/iterative/loop.py",
        "state.images.sub(",
        "state.images.add(",
    ),
    "a dropped low-pass": ("lfaa/attack.py", "low_pass(images, self.k, self.border)", "images"),
    "a wrong normalisation": ("benchmark/models/hub.py", "self.config.mean,", "(0.5, 0.5, 0.5),"),
    "a halved budget": ("benchmark/attack/budget.py", "clone(), eps / 255)", "clone(), eps / 510)"),
}


def copy_with(fault, folder):
    for package in ("benchmark", "baselines", "lfaa"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.pyc"))
    file, right, wrong = FAULTS[fault]
    source = (folder / file).read_text()
    assert source.count(right) == 1
    (folder / file).write_text(source.replace(right, wrong))


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_fails(fault, tmp_path):
    copy_with(fault, tmp_path)
    subprocess.run([sys.executable, ROOT / "tests/gate/photos.py", tmp_path / "photos"], check=True)
    benchmark = [sys.executable, "-m", "benchmark"]
    run = ["run", "--experiment", "gate", "--data", "photos", "--out", "run", "--cache", "units"]
    subprocess.run([*benchmark, *run], cwd=tmp_path, check=True)
    check = ["check", "run", "--baseline", ROOT / "results/gate"]
    assert subprocess.run([*benchmark, *check], cwd=tmp_path).returncode == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_changes_the_key_of_a_unit(fault, tmp_path, monkeypatch):
    """Or a warm cache would hide it."""

    def code_of_units(root):
        monkeypatch.setattr("benchmark.sources.OUR_ROOT", root)
        monkeypatch.setattr(
            fingerprint, "NOT_HASHED", {root / p.relative_to(ROOT) for p in NOT_HASHED}
        )
        model = find_model("resnet50").sources[0].relative_to(ROOT)
        files = (
            "benchmark/runner/units/crafting.py",
            "baselines/iterative/mi_fgsm.py",
            "lfaa/attack.py",
            model,
        )
        return [fingerprint.fingerprint(root / file) for file in files]

    copy_with(fault, tmp_path)
    assert code_of_units(tmp_path) != code_of_units(ROOT)
    shutil.copy(ROOT / FAULTS[fault][0], tmp_path / FAULTS[fault][0])
    assert code_of_units(tmp_path) == code_of_units(ROOT)
