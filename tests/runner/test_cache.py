"""The cache never serves work that other code or a damaged file produced."""

import os
import shutil
from pathlib import Path

import pytest
from toys import SHARPER, TINTED, work

from benchmark.runner import fingerprint

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "source",
    [
        "def model(): return nn.Sequential(tinted(), Scale(float(open('gain').read())))",
        "def model(): return nn.Sequential(tinted(), Scale(float(os.environ['GAIN'])))",
        "def model(): return nn.Sequential(tinted(), Scale(1), Gain())",
    ],
    ids=["file", "environment", "read in forward"],
)
def test_a_model_is_keyed_by_what_it_computes(toy, monkeypatch, source):
    Path("net.py").write_text(f"""
import os
from toys import *
class Scale(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self._gain = gain
    def forward(self, logits): return self._gain * logits
class Gain(nn.Module):
    def forward(self, logits): return float(os.environ['GAIN']) * logits
{source}
""")
    margins = []
    for gain in "12":
        Path("gain").write_text(gain)
        monkeypatch.setenv("GAIN", gain)
        margins.append(toy("--victim", "net.py:model").records.margin)
    assert margins[1].tolist() == pytest.approx((2 * margins[0]).tolist(), abs=0.003)


def test_a_helper_that_is_edited_within_one_process_is_read_again(toy):
    Path("my.py").write_text(
        "from step_helper import SHARE\n"
        "def attack(model, images, targets, eps): return images + SHARE * eps"
    )
    for share in 0.25, 0.75, 0.25:
        Path("step_helper.py").write_text(f"SHARE = {share}")
        os.utime("step_helper.py", (10**9, 10**9))  # As an edit within the same second looks.
        assert set(toy("--attack", "my.py:attack").records.linf) == {16 * share}


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b[:-40] + bytes(range(40))])
@pytest.mark.parametrize("kind", ["generator", "images"])
def test_a_damaged_unit_is_named(toy, kind, damage):
    options = "--attack", "lfaa", "--train-data", "training", "--target", 0
    toy(*options, "--victim", TINTED)
    (file,) = Path("cache").glob(f"{kind}-*")
    file.write_bytes(damage(file.read_bytes()))
    printed = toy(*options, "--victim", SHARPER, status=2).err
    assert "damaged" in printed
    file.unlink()
    assert work(toy(*options, "--victim", SHARPER)) >= {"Score attacks"}


def test_editing_a_defense_retrains_no_generator(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "benchmark", tmp_path / "benchmark")
    monkeypatch.setattr("benchmark.sources.OUR_ROOT", tmp_path)
    inert = {tmp_path / path.relative_to(ROOT) for path in fingerprint.NOT_HASHED}
    monkeypatch.setattr(fingerprint, "NOT_HASHED", inert)
    files = [
        tmp_path / "benchmark" / name for name in ("runner/units/training.py", "defenses/rp.py")
    ]
    training, defense = map(fingerprint.fingerprint, files)
    for file in tmp_path.glob("benchmark/defenses/**/*.py"):
        file.write_text(file.read_text() + "\nEDITED = True\n")
    assert fingerprint.fingerprint(files[0]) == training
    assert fingerprint.fingerprint(files[1]) != defense
