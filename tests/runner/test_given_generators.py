from pathlib import Path

from toys import TINTED

from benchmark.report.series import FIXED_GENERATORS

ATTACK = "--attack", "c-gsp@generator=texture,budget=4,checks=1", "--target", 0


def train(cli, surrogate):
    data = "--size", 80, "--train-data", "training"
    cli("train", *ATTACK, "--surrogate", surrogate, *data, "--out", "g.safetensors")
    return *ATTACK, "--generator", "g.safetensors"


def test_a_generator_fits_only_the_settings_of_the_defense_that_it_was_trained_on(toy, cli):
    given = train(cli, f"jpeg@quality=95+{TINTED}")
    toy(*given, "--surrogate", f"jpeg@quality=95+{TINTED}")
    refused = toy(*given, "--surrogate", f"jpeg@quality=80+{TINTED}", status=2)
    assert "wasn't trained for quality=80" in refused.err


def test_a_generator_trained_on_a_random_defense_fits_every_seed(toy, cli):
    given = train(cli, f"rp+{TINTED}")
    assert "Train" not in toy(*given, "--surrogate", f"rp+{TINTED}", "--seed", 1).err


def test_a_series_of_seeds_says_if_they_share_a_generator(toy, cli):
    series = "run", "--experiment", "toy.toml", "--seed", 0, "--seed", 1, "--train-data", "training"
    cli(*series, *train(cli, TINTED), "--out", "given")
    cli(*series, *ATTACK, "--out", "trained")
    note = FIXED_GENERATORS[:50]
    assert note in Path("given/report.md").read_text()
    assert note not in Path("trained/report.md").read_text()
