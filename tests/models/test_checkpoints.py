"""Checkpoints as people save them, in both of PyTorch's formats."""

import pickle
from argparse import Namespace
from collections import OrderedDict
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from benchmark.models.checkpoint import BadCheckpoint, read_checkpoint

both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


class Code:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture
def save(tmp_path):
    def save(content, zipped=True, **options):
        torch.save(content, tmp_path / "w.pt", _use_new_zipfile_serialization=zipped, **options)
        return tmp_path / "w.pt"

    return save


@both_formats
def test_every_kind_of_tensor_loads_exactly(save, zipped):
    shared = torch.arange(24.0).view(4, 6)
    state = torch.nn.BatchNorm2d(3).state_dict() | {
        "view": shared[1:, 2:].T,
        "whole": shared,
        "half": shared.half(),
        "mask": shared > 7,
        "empty": torch.empty(0),
        "parameter": torch.nn.Parameter(shared + 1),
    }
    torch.testing.assert_close(read_checkpoint(save(state, zipped)), dict(state), rtol=0, atol=0)


@both_formats
@pytest.mark.parametrize(
    "extra",
    [
        np.float64(0.9),
        np.int32(7),
        np.arange(3.0),
        Namespace(data=Path("photos"), lr=np.float32(0.1)),
        datetime(2020, 1, 1),
        {1, 2},
    ],
    ids=lambda extra: type(extra).__name__,
)
def test_what_a_training_script_saves_beside_the_weights_is_ignored(save, zipped, extra):
    state = read_checkpoint(save({"best": extra, "model": {"w": torch.ones(2)}}, zipped))
    assert state["w"].tolist() == [1, 1]


@both_formats
def test_code_is_named_and_never_run(save, zipped, tmp_path):
    path = save({"state_dict": {"w": torch.ones(2)}, "hook": Code(tmp_path / "ran")}, zipped)
    with pytest.raises(BadCheckpoint, match=r"holds code \(_?io\.open\)"):
        read_checkpoint(path)
    assert not (tmp_path / "ran").exists()


@both_formats
def test_a_whole_module_is_code(save, zipped):
    with pytest.raises(BadCheckpoint, match=r"holds code .*Linear.* state_dict\(\)"):
        read_checkpoint(save(torch.nn.Linear(2, 2), zipped))


@both_formats
@pytest.mark.parametrize("kept", [0.05, 0.1, 0.5, 0.999])
def test_half_a_file_is_damaged(save, zipped, kept):
    path = save({"w": torch.rand(500)}, zipped)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BadCheckpoint, match="is damaged"):
        read_checkpoint(path)


def test_a_changed_weight_is_damage(save):
    path = save({"w": torch.full((500,), 2.0)})
    path.write_bytes(path.read_bytes().replace(b"\0\0\0@\0\0\0@", b"\0\0\0@\0\0\1@", 1))
    with pytest.raises(BadCheckpoint, match="is damaged"):
        read_checkpoint(path)


def test_whole_files_are_never_called_damaged(save, tmp_path):
    np.savez(tmp_path / "arrays.npz", w=np.ones(2))
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps({"w": [1]}))
    (tmp_path / "lfs.pt").write_text("version https://git-lfs.github.com/spec/v1\n")
    save({"w": torch.ones(2)}, pickle_protocol=5)
    for path in tmp_path.iterdir():
        with pytest.raises(BadCheckpoint) as refused:
            read_checkpoint(path)
        assert "damaged" not in refused.value.fault
        assert "weights_only" not in refused.value.fault


def test_safetensors_load_under_any_name(tmp_path):
    save_file({"w": torch.ones(2)}, tmp_path / "model.bin")
    assert read_checkpoint(tmp_path / "model.bin")["w"].tolist() == [1, 1]


def test_a_file_from_python_2_and_a_gpu(tmp_path):
    """PyTorch 0.1 pickled a tensor as its class and its state, and Python 2 text as bytes."""
    storage = b"(U\7storagectorch.cuda\nFloatStorage\nU\0011U\6cuda:0K\3NtQ"
    tensor = b"ctorch.cuda\nFloatTensor\n)R(" + storage + b"K\1K\2\x85K\1\x85tb"
    headers = b"".join(pickle.dumps(h, 2) for h in (0x1950A86A20F9469CFC6C, 1001, OrderedDict()))
    content = b"\x80\2}U\4caf\xe9" + tensor + b"s."
    data = np.int64(3).tobytes() + np.float32([4, 5, 6]).tobytes()
    (tmp_path / "old.ckpt").write_bytes(headers + content + pickle.dumps(["1"], 2) + data)
    assert read_checkpoint(tmp_path / "old.ckpt")["café"].tolist() == [5, 6]
