import random
from pathlib import Path

import pandas as pd
import pytest
import torch
from skimage.metrics import structural_similarity
from toys import TINTED

from benchmark.experiments.files import read_experiment
from benchmark.generators.groups import diverse_groups
from benchmark.generators.texture import TiledTexture
from benchmark.runner.distortion import distortion

TEXTURE = ["--set", "recipe=texture", "--train-data", "training"]
TEXTURE += ["--set", "training.budget=60", "--set", "training.tile=8"]


def test_a_texture_repeats_its_classs_tile_over_any_shape():
    texture = TiledTexture([7, 3], tile=16).eval()
    pattern = texture(torch.zeros(3, 3, 40, 21), torch.tensor([7, 3, 7]))
    assert pattern.shape == (3, 3, 40, 21)
    assert pattern[..., 16:32, 16:].equal(pattern[..., :16, :5])
    assert pattern[0].equal(pattern[2])
    assert not pattern[0].equal(pattern[1])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_generator_and_rule_are_independent(toy, device):
    run = toy("--attack", "c-gsp", "--attack", "lfaa", *TEXTURE, "--device", device)
    assert set(run.summary.tasr) == {100}
    assert run.summary.variant.str.contains("generator=texture").all()


def test_groups_part_classes_that_are_alike():
    vectors = torch.eye(4).repeat_interleave(2, 0) + 0.01 * torch.arange(8.0)[:, None]
    groups = diverse_groups(range(8), 4, vectors)
    assert sorted(sum(groups, ())) == list(range(8))
    assert [[target // 2 for target in group] for group in groups] == [[0, 1, 2, 3]] * 2


def test_images_are_routed_to_their_targets_group(toy):
    Path("linear.py").write_text(
        "from toys import *\n"
        "def model():\n"
        "    head = nn.Linear(3, 6)\n"
        "    head.weight.data, head.bias.data = 60 * TINTS, -30 * TINTS.sum(1)\n"
        "    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)"
    )
    options = "--surrogate", "linear.py:model", "--victim", TINTED, "--set", "training.group=3"
    run = toy("--attack", "lfaa", *TEXTURE, *options, "--set", "targets=[1, 2, 3, 4, 5, 0]")
    groups = [card["targets"] for card in run.manifest["rows"][0]["generators"]]
    assert [len(group) for group in groups] == [3, 3]
    assert pd.read_csv("out/predictions.csv").eval("prediction == target").all()


def test_table_3s_targets_are_the_seeded_draw():
    expected = sorted(random.Random(0).sample(range(1000), 100))
    assert read_experiment("table3").layer["targets"] == expected


def test_ssim_is_scikit_images(sample):
    clean = sample[0][:2]
    noise = torch.randint(-16, 17, clean.shape, generator=torch.Generator().manual_seed(0))
    crafted = (clean + noise).clamp(0, 255).byte()
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 0}
    pairs = zip(crafted.numpy(), clean.numpy(), strict=True)
    expected = [structural_similarity(*pair, **options) for pair in pairs]
    assert distortion(crafted, clean)["ssim"].tolist() == pytest.approx(expected, abs=1e-4)
