"""Our defenses against outputs of their authors' code, on weights and images made by a formula."""

import json
import zlib
from math import prod

import numpy as np
import pytest
import torch
from made_up_checkpoints import checkpoints, save

from benchmark.defenses.checkpoint import Checkpoint
from benchmark.defenses.fd import distil, quantise
from benchmark.defenses.hgd.denoiser import Denoiser
from benchmark.defenses.hgd.members import DESIGNS, Member
from benchmark.defenses.nips_r3_views import Turn, enlarge, shrink, warp
from benchmark.defenses.pixels import to_pixels


def noise(name, shape):
    bits = np.arange(prod(shape), dtype=np.uint32) * np.uint32(2654435761)
    bits += np.uint32(zlib.crc32(name.encode()))
    for _ in range(2):
        bits = (bits ^ (bits >> 16)) * np.uint32(73244475)
    return ((bits ^ (bits >> 16)) / 2**31 - 1).reshape(shape)


def weights(key, shape, gain):
    values = noise(key, shape)
    if len(shape) > 1:
        values *= ((6 if "denoise" in key else gain) / prod(shape[1:])) ** 0.5
    else:
        values = 1 + values / 4 if key.endswith((".weight", ".running_var")) else values / 10
    return torch.from_numpy(values).float()


def image():
    colour, y, x = np.indices((3, 299, 299))
    waves = 0.5 + 0.25 * np.sin(0.11 * x + 0.07 * y + colour)
    return torch.from_numpy(waves + 0.15 * noise("input", waves.shape)).float()[None]


def error(got, expected):
    return (got - expected).abs() / expected.abs().max()


@pytest.fixture
def reference(shared):
    def read(name, checkpoint=None, gain=None):
        """The expected arrays. Writes the weights that they came from as `checkpoint`."""
        folder = shared / "specs" / "conformance"
        if checkpoint:
            layout = json.loads((folder / f"{name}.keys.json").read_text())
            save({key: weights(key, shape, gain) for key, shape in layout.items()}, checkpoint.path)
            written.append(checkpoint.path)
        return {key: torch.tensor(array) for key, array in np.load(folder / f"{name}.npz").items()}

    written = []
    yield read
    for path in written:  # Together they take a gigabyte, and pytest keeps its last three runs.
        path.unlink()


@pytest.mark.parametrize(
    ("name", "file", "gain"), [("nrp", "NRP.pth", 3), ("nrp_resg", "NRP_resG.pth", 1.5)]
)
def test_nrps_purifiers(reference, tmp_path, name, file, gain):
    [checkpoint] = (each for each in checkpoints(tmp_path) if each.file == file)
    arrays = reference(name, checkpoint, gain)
    assert error(checkpoint.load()(arrays["input"]), arrays["output"]).max() < 1e-4


@pytest.mark.parametrize(("corners", "output"), [(True, "output"), (False, "output_half_pixel")])
def test_hgds_denoiser(reference, tmp_path, corners, output):
    checkpoint = Checkpoint(
        tmp_path, "a.ckpt", "", lambda: Denoiser(corners), "net.denoise.{}".format
    )
    arrays = reference("hgd_denoiser", checkpoint, 6)
    assert error(checkpoint.load()(arrays["input"]), arrays[output]).max() < 1e-4


@pytest.mark.parametrize(("name", "gain"), [("res", 3), ("inres", 6), ("incepv3", 6), ("rex", 3)])
def test_hgds_members(reference, tmp_path, name, gain):
    [design] = (each for each in DESIGNS if each.file.startswith(f"denoise_{name}_"))
    member = Member(design, tmp_path, align_corners=True)
    arrays = reference(f"hgd_{name}", member.checkpoint, gain)
    model, denoised = member.load(299), []
    model.network.denoiser.register_forward_hook(lambda _, __, output: denoised.append(output))
    assert error(model(image()), arrays["output"]).max() < 1e-4
    assert error(denoised[0][..., ::7, ::7], arrays["denoised_sample"]).max() < 1e-4
    model.network.denoiser = torch.nn.Identity()
    assert error(model(image()), arrays["output_classifier_only"]).max() < 1e-4


def test_fds_quantiser(reference):
    arrays = reference("fd")
    assert error(quantise(255 * arrays["input"]) / 255, arrays["output"]).max() < 1e-4


def test_fd_at_299_px(reference):
    got = distil(to_pixels(image()))[..., ::3, ::3].int()
    assert ((got - reference("fd_299")["output_sample"]).abs() <= 1).float().mean() >= 0.97


def test_nips_r3s_views(reference):
    arrays, images = reference("nips_r3_views"), to_pixels(image()) / 255
    views = {
        "view_a": 2 * warp(images, np.array([[0.97, 1.03, 1.02, 0.99, 1.04, 0.96]])) - 1,
        "view_b": 2 * enlarge(images, [Turn(-3, (1.06, 1.09))]) - 1,
        "view_v": 255 * shrink(images, [Turn(2, (0.76, 0.79))]),
    }
    close = {name: error(views[name][..., ::5, ::5], arrays[name]) < 1e-4 for name in views}
    assert close["view_a"].float().mean() >= 0.99
    assert close["view_b"].all()
    assert close["view_v"].all()


def test_the_layouts_are_the_authors(shared):
    names = "hgd_res", "hgd_inres", "hgd_incepv3", "hgd_rex", "nrp", "nrp_resg"
    for name, checkpoint in zip(names, checkpoints(None), strict=True):
        manifest = json.loads((shared / "specs/conformance" / f"{name}.keys.json").read_text())
        assert checkpoint.layout == {key: tuple(shape) for key, shape in manifest.items()}
