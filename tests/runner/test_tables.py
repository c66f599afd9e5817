"""The paper's other tables and its figures, from their experiment files."""

from pathlib import Path

import pandas as pd
import pytest
import timm
from safetensors.torch import save_file

from benchmark.experiments.files import experiment_files, read_experiment
from benchmark.experiments.loading import load_protocol
from benchmark.models import hub
from benchmark.models.lookup import find_model

SEVEN = ["inception_v3_adv", "inception_resnet_v2_ens", "hgd", "rp", "nips-r3", "fd", "nrp"]


@pytest.mark.parametrize("profile", ["quick", "standard", "paper"])
@pytest.mark.parametrize("name", experiment_files())
def test_every_experiment_resolves_in_every_profile(name, profile):
    experiment = read_experiment(name)
    options = {"data": "any"} | ({} if "victims" in experiment.layer else {"victims": ["resnet50"]})
    protocol = load_protocol(experiment, profile, options)
    if experiment.quoted:
        assert set(experiment.quoted.victims) <= set(protocol.victims)
        for surrogate in protocol.surrogates:
            assert set(experiment.quoted.rates[surrogate]) == {a.name for a in protocol.attacks}


def test_table_3_is_full_width_only_in_the_paper_profile():
    for profile, generator in ("quick", "texture"), ("standard", "texture"), ("paper", "network"):
        *_, cgsp, lfaa = load_protocol(read_experiment("table3"), profile, {"data": "any"}).attacks
        for key, value in {"generator": generator, "conditional": True, "group": 50}.items():
            assert cgsp.settings[key] == lfaa.settings[key] == value
        assert cgsp.settings["budget"] == lfaa.settings["budget"]


@pytest.mark.pretrained
def test_table_4_fills_all_seven_columns_and_after_table_2_crafts_nothing(
    cli, weights, monkeypatch
):
    stand_ins = {}
    for architecture, tag in ("inception_v3", "tf_adv"), ("inception_resnet_v2", "tf_ens_adv"):
        stand_ins[f"timm/{architecture}.{tag}_in1k"] = str(Path(f"{tag}.safetensors").resolve())
        save_file(timm.create_model(architecture).state_dict(), f"{tag}.safetensors")
    cached = hub.try_to_load_from_cache
    monkeypatch.setattr(
        hub, "try_to_load_from_cache", lambda r, *a, **k: stand_ins.get(r) or cached(r, *a, **k)
    )
    cli("run", "--table", 2, "--attack", "lfaa", "--victim", "resnet50", "--images", 1)
    options = "--attack", "lfaa", "--weights", weights, "--set", "rp.draws=1", "--strict"
    printed = cli("run", "--table", 4, "--images", 1, *options, "--out", "out")
    assert "Craft" not in printed.err
    lfaa = pd.read_csv("out/summary.csv").query("attack == 'lfaa'").set_index("victim")
    assert len(lfaa) == 7 + 7 + 1
    assert set(lfaa.status) == {"ok"}
    assert lfaa.paper[f"mean({' '.join(SEVEN)})"] == pytest.approx(36.8, abs=0.05)


@pytest.mark.pretrained
def test_table_1_misleads_without_a_budget(cli):
    cli("run", "--table", 1, "--victim", "densenet121", "--out", "out")
    cell = pd.read_csv("out/summary.csv").iloc[0]
    assert cell.n == 19
    assert cell.uasr > 100 - cell.clean_acc
    assert pd.read_csv("out/predictions.csv").query("attack == 'swap'").linf.min() > 16


@pytest.mark.pretrained
def test_table_3_uses_the_shipped_textures_and_says_so(cli):
    rows = "--attack", "c-gsp", "--attack", "lfaa", "--victim", "resnet50"
    printed = cli("run", "--table", 3, *rows, "--strict", "--out", "out")
    assert "Train" not in printed.err
    assert pd.read_csv("out/predictions.csv").eval("margin - clean_margin").mean() > 3
    assert "texture" in Path("out/report.md").read_text()


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["frequencies", "perturbations", "targets"])
def test_a_figure_shows_its_photos(cli, name):
    options = "--attack", "lfaa", "--victim", "resnet50", "--images", 2, "--out", "out"
    cli("run", "--experiment", name, *options)
    assert Path("out/report.html").read_text().count("data:image/") >= 4


@pytest.mark.pretrained
def test_the_clipped_swap_stays_within_eps(cli):
    options = "--attack", "swap-clipped", "--victim", "mobilenetv2", "--images", 3, "--eps", 8
    cli("run", "--table", 1, *options, "--out", "out")
    assert set(pd.read_csv("out/predictions.csv").linf) == {8}


@pytest.mark.pretrained
@pytest.mark.parametrize("downloads", [False, True])
def test_a_stand_in_is_added_only_for_missing_weights_and_joins_no_mean(
    cli, monkeypatch, downloads
):
    def refuse(*arguments, **options):
        raise OSError

    cached = hub.try_to_load_from_cache
    if not downloads:
        assert all(find_model(name).sha256 for name in ("resnet18", "resnet50", "mobilenetv2"))
        monkeypatch.setattr(hub, "hf_hub_download", refuse)
        monkeypatch.setattr(
            hub,
            "try_to_load_from_cache",
            lambda r, *a, **k: "resnet34" not in r and cached(r, *a, **k),
        )
    Path("e.toml").write_text("""
        attacks = ["mi-fgsm@steps=1"]
        surrogates = ["resnet34", "resnet50"]
        victims = ["resnet34", "mobilenetv2"]
        targets = [62]
        images = 1
        stand_ins = { resnet34 = "resnet18" }
    """)
    printed = cli("run", "--experiment", "e.toml", "--out", "out")
    summary = pd.read_csv("out/summary.csv").query("status == 'ok'")
    assert ("resnet18" in {*summary.surrogate} & {*summary.victim}) != downloads
    assert ("stand-in for ResNet-34" in printed.out) != downloads
    assert not summary.victim.str.contains(r"mean\(.*resnet18").any()
