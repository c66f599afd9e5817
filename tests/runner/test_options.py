"""What a user asks for is done, or refused: never ignored."""

from pathlib import Path

import pytest
from toys import write_photos

from benchmark.experiments.files import read_experiment
from benchmark.experiments.loading import load_protocol


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--size 64 --size 80", "--size is given 2 times"),
        ("--images=4 --images=8", "--images is given 2 times"),
        ("--set mi-fgsm.steps=2 --set mi-fgsm.steps=3", "both 2 and 3"),
        ("--seed 1 --set seed=2", "both"),
        ("--attack dim@steps=2,steps=3", "steps"),
        ("--set mi-fgsm.steps=1000000000", "100000"),
        ("--attack tim@kernel=100001", "255"),
        ("--attack lfaa@blocks=5000", "32"),
        ("--attack lfaa@width=256,batch=1024", "16,384"),
        ("--attack apgd-ce", "aims at no target"),
        ('--set defenses=["jpeg"]', "jpeg+resnet50"),
        ("--attack lfaa --set training.tile=8", "applies to no attack"),
        ("--attack lfaa-plus --set training.generator=network", "applies to no attack"),
        ("--set assignment=own --set targets=[1]", "Drop --target"),
    ],
)
def test_a_refusal_comes_before_any_work(toy, options, named):
    printed = toy(*options.split(), status=2).err
    assert named in printed
    assert "✓" not in printed


def test_a_users_images_are_all_used_unless_they_ask_for_fewer(toy):
    write_photos(Path("more"), 30)
    for options, images in ((), 30), (("--images", 7), 7), (("--set", "max_images=9"), 9):
        manifest = toy("--data", "more", *options).manifest
        assert len(manifest["images"]) + len(manifest["unpaired"]) == images


@pytest.mark.parametrize("experiment", ["frontier", "gate"])
def test_max_images_cuts_an_experiments_own_rows(experiment):
    protocol = load_protocol(read_experiment(experiment), "standard", {}, ["max_images=5"])
    assert protocol.rows.stop - protocol.rows.start == 5


def test_random_targets_come_from_a_models_own_classes(toy):
    Path("toy.toml").write_text(Path("toy.toml").read_text().replace("targets = [0, 4]", ""))
    records = toy("--set", "assignment=random").records
    assert len(set(records.target)) > 2
    assert set(records.target) <= set(range(6))
    assert (records.target != records.label).all()


def test_the_paper_profile_takes_1000_images_of_any_set():
    protocol = load_protocol(read_experiment("plus"), "paper", {"data": "photos"})
    assert protocol.max_images == 1000


def test_each_set_is_kept_as_it_was_meant():
    overrides = "images=10:20", "stand_ins.vgg19_bn=vgg16", "stand_ins.inception_v4=resnet18"
    protocol = load_protocol(read_experiment("table2"), "standard", {}, overrides)
    assert protocol.images == "10:20"
    assert protocol.stand_ins == {"vgg19_bn": "vgg16", "inception_v4": "resnet18"}


def test_a_dry_run_counts_the_direct_attacks_on_a_set_to_download(toy, monkeypatch):
    monkeypatch.setattr("benchmark.cli.preview.seconds_per_cost", lambda _: 1)
    options = "--data", "nips2017", "--set", 'direct_attacks=["square"]', "--dry-run"
    assert "directly" in toy(*options).out
