import json

import pytest
import torch
import torch.nn.functional as F
from plain import PlainGenerator

from baselines.generative.c_gsp import CGSP
from baselines.generative.cda import CDA
from benchmark.attack.interface import Batch
from benchmark.experiments.files import read_recipe
from benchmark.generators.layers import Dropout
from benchmark.generators.network import ResNetGenerator
from benchmark.models.catalogue import CATALOGUE
from benchmark.training.generator_file import read_card
from lfaa.attack import LFAA
from lfaa.frequency import low_pass

IMAGES = torch.rand(2, 3, 40, 52, generator=torch.Generator().manual_seed(0))
EPS = 16 / 255
FOUR = [62, 150, 426, 843]


@pytest.mark.parametrize(
    ("attack", "count"), [(CDA, 7_841_411), (CGSP, 7_962_883), (LFAA, 7_962_883)]
)
def test_the_default_network_is_the_papers(attack, count):
    assert sum(weights.numel() for weights in attack().network(1000, [62]).parameters()) == count


@pytest.mark.parametrize("name", ["cda", "cgsp"])
def test_official_layouts_load(shared, name):
    layout = json.loads((shared / f"specs/{name}_generator_keys.json").read_text())
    state = {key: torch.rand(shape) / 100 for key, shape in layout.items()}
    network = ResNetGenerator.from_official(state)
    assert network.state_dict()["resblock6.block.6.weight"].equal(state["resblock6.block.6.weight"])
    assert network(IMAGES, torch.tensor([62, 150])).isfinite().all()


def test_the_network_computes_what_plain_pytorch_does():
    ours, plain = ResNetGenerator(dropout=0, classes=1000), PlainGenerator(dropout=0)
    for own, theirs in zip(ours.state_dict().values(), plain.state_dict().values(), strict=True):
        theirs.copy_(own)
    images, targets = IMAGES[..., :20, :24].double(), torch.tensor([62, 150])
    found, expected = (net.double()(images, targets) for net in (ours, plain))
    torch.testing.assert_close(found, expected.float())
    for pattern in (found, expected):
        (pattern * images).sum().backward()
    for own, theirs in zip(ours.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(own.grad, theirs.grad, atol=1e-3, rtol=1e-3)


def test_dropout_drops_each_feature_by_itself_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = Dropout(0.5)(torch.ones(4, 8, 33, 33))
    assert set(kept.unique().tolist()) == {0, 2}
    assert (kept.mean((0, 2, 3)) - 1).abs().max() < 0.06
    assert abs(torch.corrcoef(kept[:, :2].transpose(0, 1).flatten(1))[0, 1]) < 0.05


def test_at_299_px_the_first_row_and_last_column_go():
    network, raw = ResNetGenerator(width=2, blocks=1).eval(), []
    network.blockf.register_forward_hook(lambda *call: raw.append(call[-1]))
    pattern = network(torch.rand(1, 3, 299, 299), torch.tensor([0]))
    torch.testing.assert_close(pattern, raw[0][..., 1:, :-1].tanh())


@pytest.mark.parametrize(("padding", "mode"), [("reflect", "reflect"), ("zeros", "constant")])
def test_low_pass_is_equation_3(padding, mode):
    i = torch.arange(-8, 9)
    kernel = torch.exp(-(i[:, None] ** 2 + i**2) / 32) / (32 * torch.pi)
    assert kernel.sum() == pytest.approx(0.9348, abs=1e-4)
    weights = (kernel / kernel.sum()).expand(3, 1, 17, 17)
    expected = F.conv2d(F.pad(IMAGES, [8] * 4, mode), weights, groups=3)
    torch.testing.assert_close(low_pass(IMAGES, 4, padding), expected)


@pytest.mark.parametrize(("attack", "centre"), [(CDA, 1), (CGSP, 0.2042), (LFAA, 0.2042)])
def test_who_smooths_its_pattern(attack, centre):
    black, impulse = torch.zeros(1, 3, 21, 21), F.pad(torch.ones(1, 3, 1, 1), [10] * 4)
    proposal = attack().generate(lambda *_: impulse, black, None, EPS)
    expected = attack().compose(black, torch.full_like(black, centre), EPS)
    torch.testing.assert_close(proposal[..., 10, 10], expected[..., 10, 10])


def test_where_two_generators_know_a_class_only_the_first_is_used():
    class Flat:
        def __init__(self, value, targets):
            self.value, self.targets = value, targets

        def __call__(self, images, targets):
            return torch.full_like(images, self.value)

    attack = CGSP(smooth=False).using([Flat(0.5, (1, 2)), Flat(-0.25, (2, 3))])
    grey = torch.full((3, 3, 4, 4), 0.5)
    crafted = attack.craft(None, Batch(grey, None, torch.tensor([1, 2, 3]), EPS))
    assert ((crafted - grey)[:, 0, 0, 0] / EPS).tolist() == pytest.approx(
        [0.5, 0.5, -0.25], abs=1e-4
    )


def test_each_rule_composes_as_its_paper_says():
    def half(images, targets):
        return torch.full_like(images, 0.5)

    def inside(attack):
        return attack.generate(half, IMAGES, None, EPS)[..., 1:-1, 1:-1]

    torch.testing.assert_close(inside(CDA()), torch.full((2, 3, 38, 50), 0.75))
    torch.testing.assert_close(inside(CGSP()), (IMAGES + EPS / 2)[..., 1:-1, 1:-1])
    torch.testing.assert_close(inside(LFAA()), (low_pass(IMAGES, 4) + EPS)[..., 1:-1, 1:-1])


@pytest.mark.parametrize("attack", [CDA, CGSP, LFAA])
def test_shipped_generators_share_one_recipe_and_budget(attack):
    recipe = attack(**read_recipe("narrow"))
    cards = [card for card in map(read_card, recipe.shipped()) if len(card.targets) == 1]
    cards = [card for card in cards if card.attack == attack.title.lower()]
    for surrogate in "resnet50", "densenet121":
        own = [card for card in cards if card.surrogate_sha256 == CATALOGUE[surrogate].sha256]
        assert sorted(card.targets[0] for card in own) == FOUR
    for card in cards:
        assert attack.from_card(card) == recipe
        assert card.curve[-1].seen >= 50_000
