"""The manual's examples, on real weights."""

import re
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.pretrained


def example(page, language):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_experiment_file_with_the_users_attack(cli):
    Path("tim.toml").write_text(example("usage.md", "toml"))
    Path("my.py").write_text(example("attacks.md", "python"))
    cli("run", "--experiment", "tim.toml", "--attack", "my.py:attack", "--out", "out")
    records = pd.read_csv("out/predictions.csv")
    assert records.target.tolist() == [62, 150] * 4
    assert set(records.linf) == {16}
