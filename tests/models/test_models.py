import os
import subprocess
import sys

import pytest
import timm
import torch
import torch.nn.functional as F
from networks import gradient, made_up
from safetensors.torch import save_file
from torch import nn

from benchmark.errors import Unavailable
from benchmark.models.catalogue import CATALOGUE
from benchmark.models.classifier import Classifier
from benchmark.models.fast.stem import speed_up_stem
from benchmark.models.fast.tuning import tuned
from benchmark.models.hardware import Hardware
from benchmark.models.lookup import find_model

CPU = torch.device("cpu")
SLIM = {"vgg": {"mlp_ratio": 0.01}, "vit": {"depth": 2}, "dei": {"depth": 2}}


def norms(model):
    return sum(isinstance(module, nn.BatchNorm2d) for module in model.modules())


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Makes one file the cached weights of every model."""
    file = tmp_path / "model.safetensors"
    monkeypatch.setattr("benchmark.models.hub.try_to_load_from_cache", lambda *_, **__: str(file))
    return file


@pytest.mark.parametrize(("architecture", "unfolded"), [("resnet18", 0), ("densenet121", 62)])
def test_folding_keeps_the_function_and_the_original(architecture, unfolded):
    plain, images = Classifier(made_up(architecture)), torch.rand(2, 3, 64, 64)
    before = norms(plain)
    fast = tuned(plain, CPU, torch.float32)
    assert (norms(fast), norms(plain)) == (unfolded, before)
    torch.testing.assert_close(fast(images), plain(images), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("tag", [*(entry.tag for entry in CATALOGUE.values()), "resnext50_32x4d"])
def test_fusing_keeps_the_function_of_every_network_in_the_catalogue_and_of_hgds(tag):
    network = made_up(tag, num_classes=4, **SLIM.get(tag[:3], {}))
    side = 224 if network.pretrained_cfg.get("fixed_input_size") else 80
    plain, images = Classifier(network), torch.rand(1, 3, side, side)
    found, expected = tuned(plain, CPU, torch.float32, fused=True)(images), plain(images)
    assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize(("dtype", "alike"), [(torch.float32, 0.9999), (torch.bfloat16, 0.9)])
def test_fused_dense_blocks_keep_the_gradient_even_of_dead_and_negative_channels(dtype, alike):
    network, images = made_up("densenet121"), torch.rand(2, 3, 64, 71)
    for name, norm in network.named_modules():
        if name.endswith("norm1"):
            norm.weight.data[:3] = torch.tensor([0, 0, -1])
            norm.bias.data[:3] = torch.tensor([0.1, -0.1, 0.1])
    plain = Classifier(network)
    fast = tuned(plain, CPU, dtype, fused=True)
    assert norms(fast) == 1
    assert F.cosine_similarity(gradient(fast, images), gradient(plain, images), dim=0) > alike


@pytest.mark.parametrize("architecture", ["resnet18", "resnet50"])
@pytest.mark.parametrize("size", [(64, 64), (71, 90)])
def test_fused_residual_blocks_keep_the_gradient(architecture, size):
    plain, images = Classifier(made_up(architecture, zero_init_last=False)), torch.rand(2, 3, *size)
    fast = tuned(plain, CPU, torch.float32, fused=True)
    assert sum(isinstance(module, nn.Conv2d) for module in fast.modules()) == 1
    assert F.cosine_similarity(gradient(fast, images), gradient(plain, images), dim=0) > 0.999


def test_a_norm_that_does_not_follow_its_neighbour_is_not_folded():
    class Backwards(nn.Sequential):
        def forward(self, images):
            return self[0](self[1](images).relu()).mean((2, 3))

    network = Backwards(nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3))
    network[1].running_mean.fill_(0.5)
    assert norms(tuned(Classifier(network), CPU, torch.float32)) == 1


def test_bf16_gradients_point_the_same_way_at_any_size():
    plain = Classifier(made_up("resnet18"))
    fast = tuned(plain, CPU, torch.bfloat16)
    for images in (torch.rand(2, 3, 64, 64), torch.rand(1, 3, 71, 71), torch.rand(3, 3, 64, 64)):
        assert fast(images).dtype == torch.float32
        assert F.cosine_similarity(gradient(fast, images), gradient(plain, images), dim=0) > 0.9


@pytest.mark.parametrize("size", [(32, 32), (33, 47)])
def test_the_stems_gradient_is_exact(size):
    stem, images = nn.Conv2d(3, 8, 7, 2, 3).requires_grad_(False), torch.rand(2, 3, *size)
    expected = gradient(lambda x: stem(x).square().sum(1, keepdim=True), images)
    speed_up_stem(stem)
    torch.testing.assert_close(
        gradient(lambda x: stem(x).square().sum(1, keepdim=True), images), expected
    )


@pytest.mark.parametrize(("native", "expected"), [(True, "bf16"), (False, "fp32")])
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert Hardware.choose("cpu").precision == expected


def test_a_victim_resizes_once_and_never_crops():
    images = torch.rand(1, 3, 224, 224)
    seen = Classifier(nn.Identity(), [0.5] * 3, [0.5] * 3, zoom=299 / 224)(images)
    torch.testing.assert_close(
        seen, 2 * F.interpolate(images, 299, mode="bilinear") - 1, atol=1e-4, rtol=0
    )


def test_vgg_loads_and_folds_with_made_up_weights(hub):
    network = made_up("vgg19_bn").eval()
    save_file(network.state_dict(), hub)
    fast = tuned(find_model("vgg19_bn").load(224), CPU, torch.float32)
    images = torch.rand(1, 3, 224, 224)
    expected = Classifier(network, timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    assert norms(fast) == 0
    torch.testing.assert_close(fast(images), expected(images), atol=1e-3, rtol=1e-3)


def test_other_weights_than_the_pinned_ones_are_not_kept(hub):
    save_file({"weight": torch.zeros(1)}, hub)
    with pytest.raises(Unavailable, match=r"hf download timm/resnet50.* --cache-dir hub"):
        _ = find_model("resnet50").sha256
    assert not hub.exists()


def test_an_error_page_is_not_kept_as_unpinned_weights(hub):
    hub.write_text("<html>Try later</html>")
    with pytest.raises(Unavailable, match="damaged"):
        _ = find_model("vgg19_bn").sha256
    assert not hub.exists()


def test_a_timeout_of_years_is_cut_to_one_that_a_socket_can_wait_for():
    script = (
        "import selectors, socket, benchmark.models.hub as hub\n"
        "selector, (ours, _) = selectors.DefaultSelector(), socket.socketpair()\n"
        "selector.register(ours, selectors.EVENT_WRITE)\n"
        "assert selector.select(hub.constants.HF_HUB_ETAG_TIMEOUT)"
    )
    environment = os.environ | {"HF_HUB_ETAG_TIMEOUT": str(10**9)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
