"""Each feature on 1, 20 and 1,000 images. The models are toys, so the time is the runner's own."""

import json
from pathlib import Path

import pandas as pd
import pytest
from toys import SHARPER, TINTED, write_photos

from benchmark import api

RUN = {
    "attacks": ["mi-fgsm@steps=2"],
    "surrogates": [TINTED],
    "victims": [SHARPER],
    "targets": [5],
    "data": "photos",
    "max_images": 1000,
    "size": 80,
}
FEATURES = {
    "plain": {},
    "untargeted": {"goal": "untargeted", "targets": None},
    "ensemble": {"surrogates": [f"ensemble:{TINTED},{SHARPER}"]},
    "leaderboard": {"attacks": ["mi-fgsm", "s4st", "sim"], "passes": [5, 10]},
    "direct attacks": {"direct_attacks": ["apgd-ce@steps=5", "square@queries=10"]},
    "purifier": {"victims": [f"nrp-lite+{SHARPER}"], "size": 224},
    "adaptive": {"surrogates": [f"jpeg+{TINTED}"]},
}
COMMANDS = {
    "seeds and ε": "run --experiment run.toml --seed 0 --seed 1 --eps 8 --eps 16 --out out",
    "export": "run --experiment run.toml --export images --out out",
}

pytestmark = pytest.mark.parametrize("count", [1, 20, 1000])


def write_experiment(count, changes):
    write_photos(Path("photos"), count)
    fields = {key: value for key, value in (RUN | changes).items() if value is not None}
    Path("run.toml").write_text("\n".join(f"{k} = {json.dumps(v)}" for k, v in fields.items()))


def assert_all_scored(count):
    # One photo in six already shows the target.
    assert pd.read_csv(next(Path("out").rglob("predictions.csv"))).image.nunique() >= count * 5 / 6


@pytest.mark.parametrize("interface", ["command", "api"])
@pytest.mark.parametrize("feature", FEATURES)
def test_a_run(benchmark, cli, feature, interface, count):
    write_experiment(count, FEATURES[feature])
    benchmark.group = f"Growth: {feature}"
    if interface == "api":
        benchmark.pedantic(api.run, ["run.toml"], {"out": "out"})
    else:
        benchmark.pedantic(cli, ["run", "--experiment", "run.toml", "--out", "out"])
    assert_all_scored(count)


@pytest.mark.parametrize("feature", COMMANDS)
def test_an_option(benchmark, cli, feature, count):
    write_experiment(count, {})
    benchmark.group = f"Growth: {feature}"
    benchmark.pedantic(cli, COMMANDS[feature].split())
    assert_all_scored(count)
