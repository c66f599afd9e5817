import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import layered, tinted

from benchmark.attack.budget import craft, project
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Attack, Batch
from benchmark.errors import BenchmarkError
from benchmark.experiments.attack_lookup import attack_class
from benchmark.experiments.files import attack_references
from benchmark.models.hardware import Hardware
from lfaa.swap import Swap

RAMP = torch.arange(256, dtype=torch.uint8).expand(2, 3, 256, 256)
LABELS, TARGETS = torch.tensor([1, 2]), torch.tensor([0, 4])
SELF_CONTAINED = [
    n for n in attack_references() if not n.endswith(("official", "given", "swap", "clipped"))
]
UNTARGETED = {"apgd-ce": {"steps": 3}, "apgd-t": {"steps": 3}, "square": {"queries": 3}}
SMALL = {"su": {"layer": "dropout"}} | {name: {"copies": 2} for name in ("sia", "bsr", "decowa")}


def returning(function):
    class Fixed(Attack):
        def craft(self, model, batch):
            return function(batch)

    return Fixed()


def small(name, device="cpu"):
    attack = attack_class(attack_references()[name])
    if not issubclass(attack, GenerativeAttack):
        return attack(**UNTARGETED.get(name, {"steps": 3, "step": 1}), **SMALL.get(name, {}))
    attack, hardware = attack(width=4), Hardware.choose(device)
    network = hardware.place(attack.network(6, (0, 4))).eval()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return attack.using([Generator(network, (0, 4), hardware)])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("eps", [0, 16])
@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_every_attack_stays_within_its_budget(name, eps, device):
    tensors = [tensor.to(device) for tensor in (RAMP, LABELS, TARGETS)]
    crafted = craft(small(name, device), layered().eval().to(device), *tensors, eps).cpu()
    distance = (crafted.int() - RAMP).abs().max()
    assert crafted.dtype == torch.uint8
    assert min(1, eps) <= distance <= eps


@settings(derandomize=True, deadline=None, max_examples=40)
@given(eps=st.integers(0, 255), shift=st.floats(-2, 2))
def test_rounding_never_overshoots(eps, shift):
    attack = returning(lambda batch: project(batch.images + shift, batch.images, batch.eps))
    ramp = RAMP[:, :, :1]
    change = craft(attack, None, ramp, LABELS, TARGETS, eps).int() - ramp
    assert change.abs().max() <= eps
    assert abs(change.abs().max() - min(eps, abs(shift) * 255)) <= 0.501


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda batch: (batch.images + 17 / 255).clamp(0, 1), "left the budget"),
        (lambda batch: batch.images.add_(0.5).clamp_(0, 1), "left the budget"),
        (lambda batch: batch.images + 1 / 255, "range"),
        (lambda batch: batch.images * torch.nan, "NaN"),
        (lambda batch: batch.images[:1], "shape"),
        (lambda batch: None, "shape"),
    ],
)
def test_a_faulty_attack_is_stopped_by_name(function, complaint):
    with pytest.raises(BenchmarkError, match=f"Fixed .*{complaint}"):
        craft(returning(function), None, RAMP, LABELS, TARGETS, 16)


@pytest.mark.parametrize("name", [n for n in (*SELF_CONTAINED, "swap") if n not in UNTARGETED])
def test_no_attack_leaves_a_tensor_behind_on_the_cpu(name):
    """The meta device refuses to mix with the CPU, as CUDA does. It has no values to stop on."""
    tensors = [tensor.to("meta") for tensor in (RAMP / 255, LABELS, TARGETS)]
    attack = Swap() if name == "swap" else small(name)
    if isinstance(attack, GenerativeAttack):
        generator = attack.network(6, (0, 4)).to("meta")
        images = attack.training.curriculum(tinted().to("meta"), lambda _: tensors[0]).logits(
            attack.generate(generator, tensors[0], tensors[2], 0.1), 10**6
        )
    else:
        images = attack.craft(layered().eval().to("meta"), Batch(*tensors, 0.1))
    assert images.is_meta


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    name=st.sampled_from(SELF_CONTAINED),
    eps=st.integers(0, 64),
    shape=st.tuples(st.integers(20, 50), st.integers(20, 50)),
    seed=st.integers(0, 2**32),
)
def test_the_ball_holds_for_any_image_of_any_shape(name, eps, shape, seed):
    torch.manual_seed(seed)
    pixels = torch.randint(-100, 356, (2, 3, *shape)).clamp(0, 255).byte()
    crafted = craft(small(name), layered().eval(), pixels, LABELS, TARGETS, eps)
    assert (crafted.int() - pixels).abs().max() <= eps


def test_a_generator_refuses_a_class_that_it_never_learned():
    with pytest.raises(BenchmarkError, match=r"\[0, 4\], and none for 2"):
        craft(small("lfaa"), None, RAMP, TARGETS, torch.tensor([0, 2]), 16)
