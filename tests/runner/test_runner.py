import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from toys import BLIND, SHARPER, SHIFTED, TINTED, TINTS, work, write_photos

from baselines.iterative.dim import DIM
from benchmark.analysis.run import Run
from benchmark.data.classes import Classes
from benchmark.experiments.files import read_experiment
from benchmark.experiments.loading import load_protocol
from benchmark.models.hardware import Hardware
from benchmark.runner.pairs import select_pairs

PLUGIN = """
from helper import STEP

def attack(model, images, targets, eps):
    return (images + STEP * eps).clamp(0, 1)
"""


def test_a_run_records_every_pair_and_summarises_it(toy):
    run = toy()
    assert list(run.summary.columns[:14]) == [
        *["surrogate", "attack", "victim", "white_box", "status", "reason", "variant", "n"],
        *["clean_acc", "tasr", "tasr_low", "tasr_high", "uasr", "paper"],
    ]
    assert run.summary.victim.tolist() == [TINTED, SHARPER, f"mean({SHARPER})"]
    assert run.summary.white_box.tolist() == [True, False, False]
    assert run.summary.loc[0, ["n", "clean_acc", "tasr", "uasr"]].tolist() == [10, 100, 100, 100]
    # Photos 0 and 6 already show their target, class 0.
    assert run.manifest["left_out"] == 2
    assert set(run.records.target) == {0, 4}
    assert set(run.records.linf) == {16}
    assert (run.records.margin > 0).all()
    assert (run.records.clean_margin < 0).all()
    assert run.manifest["rows"][0]["passes"] == 10 * 10


def test_finished_units_are_reused(toy):
    first = toy("--victim", TINTED)
    assert work(first) == {"Score clean", "Craft MI-FGSM", "Score attacks"}
    assert work(toy()) == {"Score clean", "Score attacks"}
    again = toy("--victim", TINTED)
    assert work(again) == set()
    pd.testing.assert_frame_equal(again.records, first.records)


@pytest.mark.parametrize(
    "change",
    [{"--eps": 8}, {"--seed": 1}, {"--set": "mi-fgsm.steps=3"}, {"--precision": "bf16"}],
)
def test_a_change_recomputes_what_depends_on_it(toy, change):
    toy("--precision", "fp32")
    options = (f"{name}={value}" for name, value in ({"--precision": "fp32"} | change).items())
    assert work(toy(*options)) == {"Craft MI-FGSM", "Score attacks"}


def test_a_changed_image_is_crafted_again(toy):
    toy()
    Image.open("photos/01.png").rotate(90).save("photos/01.png")
    assert work(toy()) == {"Score clean", "Craft MI-FGSM", "Score attacks"}


def test_code_counts_in_a_key_and_comments_do_not(toy):
    Path("my.py").write_text(PLUGIN)
    Path("helper.py").write_text("STEP = 1")
    options = "--attack", "my.py:attack", "--attack", "tim"
    toy(*options)
    Path("helper.py").write_text('"""Docs."""\nSTEP = 1  # A comment.')
    assert work(toy(*options)) == set()
    Path("helper.py").write_text("STEP = -1")
    assert work(toy(*options)) == {"Craft my.py:attack", "Score attacks"}


def test_batch_size_changes_nothing(toy, monkeypatch):
    records = []
    for batch in (1, 7, 32):
        monkeypatch.setattr(Hardware, "batch", batch)
        records.append(toy("--attack", "dim", "--cache", f"cache{batch}").records)
    for other in records[1:]:
        pd.testing.assert_frame_equal(other, records[0], atol=2e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_train_data_trains_once(toy, device):
    options = "--attack", "cda", "--train-data", "training", "--device", device
    run = toy(*options)
    assert "Train CDA" in work(run)
    assert [card["targets"] for card in run.manifest["rows"][0]["generators"]] == [[0], [4]]
    assert work(toy(*options)) == set()


def test_progress_tells_apart_rows_that_differ_in_a_setting(toy):
    run = toy("--attack", "lfaa@k=1", "--attack", "lfaa@k=2", "--train-data", "training")
    for doing in "Train LFAA (k=1)", "Train LFAA (k=2)", "Craft LFAA (k=1)", "Craft LFAA (k=2)":
        assert f"✓ {doing} on" in run.err


def test_a_scored_image_is_found_among_training_images_under_any_name(toy):
    Image.open("photos/03.png").save("training/00.png", compress_level=0)
    assert "03.png" in toy("--attack", "lfaa", "--train-data", "training", status=2).err


def test_without_a_generator_the_row_is_unavailable_and_the_rest_computed(toy):
    options = "--attack", "lfaa", "--attack", "tim"
    summary = toy(*options).summary.set_index("attack")
    assert set(summary.status["lfaa"]) == {"unavailable"}
    assert summary.tasr["lfaa"].isna().all()
    assert summary.reason["lfaa"].str.match("LFAA ships no generator .* --train-data").all()
    assert set(summary.status["tim"]) == {"ok"}
    assert "--train-data" in toy(*options, "--strict", status=2).err


def test_a_run_with_no_cell_at_all_still_reports(toy, cli):
    assert set(toy("--attack", "lfaa").summary.status) == {"unavailable"}
    assert "--train-data" in cli("report", "out", "--format", "md").out


def test_the_star_follows_the_weights_and_not_the_name(toy):
    shutil.copy(TINTED.rpartition(":")[0], "copy.py")
    assert toy("--victim", "copy.py:tinted").summary.white_box.tolist() == [True]


def test_new_weights_are_scored_again(toy):
    Path("saved.py").write_text("from toys import *\ndef model(): return Tint(torch.load('w.pt'))")
    torch.save(70 * TINTS, "w.pt")
    first = toy("--victim", "saved.py:model")
    torch.save(7 * TINTS, "w.pt")
    second = toy("--victim", "saved.py:model")
    assert work(second) == {"Score clean", "Score attacks"}
    assert second.records.margin.tolist() == pytest.approx(first.records.margin / 10, abs=1e-3)


def test_each_plugin_imports_its_own_neighbours(toy):
    for folder, step in ("a", 1), ("b", 0.5):
        Path(folder, "parts").mkdir(parents=True)
        Path(folder, "my.py").write_text(PLUGIN.replace("helper", "parts.deep"))
        Path(folder, "parts/deep.py").write_text("from constants import STEP")
        Path(folder, "constants.py").write_text(f"STEP = {step}")
    records = toy("--attack", "a/my.py:attack", "--attack", "b/my.py:attack").records
    assert records.groupby("attack").linf.max().tolist() == [16, 8]


def test_an_attack_cannot_spoil_the_surrogate_for_later_rows(toy):
    Path("spoil.py").write_text(
        "def attack(model, images, targets, eps):\n"
        "    model.register_forward_hook(lambda *call: 0 * call[-1])\n"
        "    return images"
    )
    summary = toy("--attack", "spoil.py:attack", "--attack", "mi-fgsm").summary
    assert summary.tasr.tolist() == [0, 0, 0, 100, 100, 100]


@pytest.mark.parametrize(("victim", "cause"), [(SHIFTED, "off by one"), (BLIND, "RGB in [0, 1]")])
def test_a_model_near_chance_stops_the_run_before_any_attack(toy, victim, cause):
    run = toy("--victim", victim, "--set", "assignment=all", status=2)
    assert cause in run.err
    assert work(run) == {"Score clean"}


def test_nan_from_a_victim_is_never_a_robust_score(toy):
    Path("nan.py").write_text("from toys import *\ndef model(): return Tint(TINTS * torch.nan)")
    assert "NaN" in toy("--victim", "nan.py:model", status=2).err


def test_assignments(toy):
    def pairs(assignment, *options):
        records = toy("--victim", TINTED, "--set", f"assignment={assignment}", *options).records
        return list(zip(records.image, records.target, strict=True))

    assert pairs("rotate", "--images", "1:4") == [("01.png", 4), ("02.png", 0), ("03.png", 4)]
    assert pairs("all", "--images", 2) == [("01.png", 0), ("00.png", 4), ("01.png", 4)]
    assert pairs("random") == pairs("random") != pairs("random", "--seed", 1)
    write_photos(Path("own"), 2)
    Path("own/labels.csv").write_text("file,label,target\n00.png,0,5\n01.png,1,0\n")
    assert pairs("own", "--data", "own") == [("00.png", 5), ("01.png", 0)]


def test_photos_without_labels_get_no_accuracy(toy):
    Path("photos/labels.csv").unlink()
    summary = toy().summary
    assert set(summary.n) == {12}
    assert set(summary.tasr) == {100}
    assert summary[["clean_acc", "uasr"]].isna().all(axis=None)


def test_out_replaces_a_run_and_nothing_else(toy):
    Path("out").mkdir()
    Path("out/report.md").write_text("My notes")
    assert "overwritten" in toy(status=2).err
    assert Path("out/report.md").read_text() == "My notes"


def test_rows_that_differ_only_in_steps_are_snapshots_of_one_run(toy, monkeypatch):
    rows = [part for n in (2, 9, 5) for part in ("--attack", f"dim@steps={n}")]
    apart = [toy(*rows[i : i + 2], "--cache", "apart", "--precision", "fp32") for i in (0, 2, 4)]
    steps, transform = [], DIM.transform
    monkeypatch.setattr(DIM, "transform", lambda *call: steps.append(1) or transform(*call))
    together = toy(*rows, "--precision", "fp32", "--device", "cpu")
    assert len(steps) == 9
    expected = pd.concat([run.records for run in apart], ignore_index=True)
    pd.testing.assert_frame_equal(together.records, expected)
    assert [row["passes"] for row in together.manifest["rows"]] == [20, 90, 50]


def test_a_file_that_an_attack_reads_counts_in_its_key(toy):
    Image.open("photos/00.png").save("donor.png")
    options = "--attack", "swap@donor=donor.png,shows=0", "--target", 0, "--surrogate", "none"
    toy(*options)
    assert work(toy(*options)) == set()
    Image.open("photos/01.png").save("donor.png")
    assert work(toy(*options)) == {"Craft High-frequency", "Score attacks"}


def test_the_swap_has_no_budget_and_no_white_box(toy):
    Image.fromarray(np.indices((80, 80)).sum(0) % 2 == 0).save("donor.png")
    run = toy("--attack", "swap@donor=donor.png,shows=0", "--target", 0, "--surrogate", "none")
    assert run.records.linf.min() > 100
    assert not run.summary.white_box.any()


def test_a_run_keeps_the_first_pair_of_each_target(toy):
    toy()
    run = Run.open(Path("out"))
    assert run.records.image[run.gallery.pairs].tolist() == ["01.png", "02.png"]
    clean, crafted = (np.asarray(Image.open(BytesIO(run.gallery.png(1, r)))) for r in (None, 0))
    assert (clean == np.asarray(Image.open("photos/02.png"))).all()
    assert abs(crafted.astype(int) - clean).max() == 16


def test_a_rows_arithmetic_is_counted(toy):
    Path("conv.py").write_text(
        "from toys import *\n"
        "def model():\n"
        "    wide, back = nn.Conv2d(3, 99, 1, bias=False), nn.Conv2d(99, 3, 1, bias=False)\n"
        "    wide.weight.data = torch.eye(99, 3)[..., None, None]\n"
        "    back.weight.data = torch.eye(3, 99)[..., None, None]\n"
        "    return nn.Sequential(wide, back, tinted())"
    )
    (row,) = toy("--surrogate", "conv.py:model").manifest["rows"]
    forward = 2 * 80 * 80 * 3 * 99 * 2
    assert row["crafting_tflop"] == pytest.approx(10 * 10 * 2 * forward / 1e12, rel=1e-3)


def test_a_function_can_name_the_files_that_it_reads(toy):
    Path("my.py").write_text(
        "def attack(model, images, targets, eps):\n"
        "    return images + eps * float(open('step').read())\n"
        "attack.files = ['step']"
    )
    for step in (1, 0.5):
        Path("step").write_text(str(step))
        assert set(toy("--attack", "my.py:attack").records.linf) == {16 * step}


def test_photos_with_no_label_do_not_count_as_wrong_answers(toy):
    table = write_photos(Path("photos"), 84) / "labels.csv"
    lines = table.read_text().splitlines()
    table.write_text("\n".join([*lines[:14], *(f"{line[:6]},?" for line in lines[14:])]))
    assert set(toy("--images", 84, "--victim", TINTED).summary.tasr) == {100}


def test_a_shard_holds_different_photos_of_one_shape(toy):
    write_photos(Path("many"), 40)
    for file in sorted(Path("many").glob("*.png"))[::2]:
        Image.open(file).resize((120, 80)).save(file)
    options = {"data": "many", "max_images": 40, "crop": False, "assignment": "all", "size": 80}
    protocol = load_protocol(read_experiment("toy.toml"), "quick", options, (), lambda _: 6)
    protocol = protocol.model_copy(update={"targets": (6, 7)})
    shards = select_pairs(protocol, Classes.of(8), 8).shards
    assert [len({pair.content for pair in shard.pairs}) for shard in shards] == [20] * 4
