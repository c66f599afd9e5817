"""From 1,000 to 10,000 images, on a model so small that all the time is the runner's own."""

import json
import os
import time

import pytest
from toys import SHARPER, TINTED, write_photos

from benchmark.data import index
from benchmark.data.sets import open_set

MEASURED = """
import re, sys
from benchmark.api import run
run(sys.argv[1], "paper", device="cpu")
# getrusage would give the peak of the process that started this one.
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
"""


@pytest.mark.parametrize("count", [1000, 10_000])
def test_a_run(python, tmp_path, note, count):
    fields = {"attacks": ["mi-fgsm@steps=1"], "surrogates": [TINTED], "victims": [SHARPER]}
    fields |= {"data": str(write_photos(tmp_path / "photos", count)), "max_images": count}
    fields |= {"targets": [0], "size": 80}
    (tmp_path / "run.toml").write_text(
        "\n".join(f"{k} = {json.dumps(v)}" for k, v in fields.items())
    )
    printed = python("Scale", "-c", MEASURED, "run.toml").stdout
    note(f"{count:,} images peak at {int(printed)} MiB")
    (predictions,) = tmp_path.glob("runs/*/predictions.csv")
    assert len(predictions.read_text().splitlines()) == 1 + count * 5 // 6


def test_a_million_files_are_listed_once(benchmark, tmp_path, monkeypatch, note):
    monkeypatch.setattr(index, "user_cache_path", lambda _: tmp_path / "cache")
    for number in range(1000):
        (folder := tmp_path / "train" / str(number)).mkdir(parents=True)
        (first := folder / "0.JPEG").touch()
        for copy in range(1, 1000):
            os.link(first, f"{folder}/{copy}.JPEG")
        os.utime(folder, (0, 0))
    started = time.perf_counter()
    open_set(str(tmp_path), "train", 0)
    note(f"The first listing of a million files: {time.perf_counter() - started:.1f} s")
    benchmark.group = "Scale"
    assert len(benchmark.pedantic(open_set, [str(tmp_path), "train", 0])) == 1_000_000
