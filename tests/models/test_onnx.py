"""Exported models."""

import sys
from pathlib import Path

import pytest
import torch
from toys import SHARPER, TINTS

from benchmark.models.lookup import find_model

if sys.version_info >= (3, 15):
    pytest.importorskip("onnxruntime", reason="onnxruntime has no build for this Python")

import onnx


def write_onnx(path, shape, weights=80 * TINTS, last=(), **options):
    """`last` names the operators that follow the logits."""
    axes = [1, 2] if shape[-1] == 3 else [2, 3]
    constants = {"half": torch.tensor(0.5), "weights": weights.T.contiguous()}
    graph = onnx.helper.make_graph(
        [
            onnx.helper.make_node("ReduceMean", ["images"], ["mean"], axes=axes, keepdims=0),
            onnx.helper.make_node("Sub", ["mean", "half"], ["centred"]),
            onnx.helper.make_node("MatMul", ["centred", "weights"], ["0"]),
            *(onnx.helper.make_node(op, [str(i)], [str(i + 1)]) for i, op in enumerate(last)),
        ],
        "tint",
        [onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, shape)],
        [onnx.helper.make_tensor_value_info(str(len(last)), onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(value.numpy(), name) for name, value in constants.items()],
    )
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9
    )
    onnx.save(model, path, **options)


@pytest.mark.parametrize("shape", [["n", 3, "h", "w"], [1, 3, 80, 80], [4, 80, 80, 3]])
def test_an_onnx_file_scores_as_its_module_does(toy, shape):
    write_onnx("model.onnx", shape)
    records = toy("--victim", SHARPER, "--victim", "model.onnx").records
    module, exported = (cell.margin.tolist() for _, cell in records.groupby("victim"))
    assert exported == pytest.approx(module, abs=0.003)
    assert "only be a victim" in toy("--surrogate", "model.onnx", status=2).err


def test_weights_beside_an_onnx_file_count_in_its_identity(tmp_path):
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "weights"}
    hashes = set()
    for gain in (70, 80):
        (folder := tmp_path / str(gain)).mkdir()
        write_onnx(folder / "m.onnx", ["n", 3, "h", "w"], gain * TINTS, **options)
        hashes.add(find_model(str(folder / "m.onnx")).sha256)
    assert (tmp_path / "70/m.onnx").read_bytes() == (tmp_path / "80/m.onnx").read_bytes()
    assert len(hashes) == 2


@pytest.mark.parametrize("last", [["Softmax"], ["LogSoftmax"], ["Softmax", "Log"], ["Sigmoid"]])
def test_probabilities_give_the_margins_of_logits(toy, last):
    write_onnx("model.onnx", ["n", 3, "h", "w"], last=last)
    records = toy("--victim", SHARPER, "--victim", "model.onnx").records
    module, exported = (cell.margin.tolist() for _, cell in records.groupby("victim"))
    assert exported == pytest.approx(module, abs=0.003)


@pytest.mark.parametrize(
    ("weights", "named"), [(TINTS[:1], "one output"), (0 * TINTS, "commonest label")]
)
def test_a_graph_is_examined_as_a_module_is(toy, weights, named):
    write_onnx("model.onnx", ["n", 3, "h", "w"], weights)
    assert named in toy("--victim", "model.onnx", status=2).err


def test_a_file_that_is_no_model(toy):
    Path("model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    assert "Can't run model.onnx" in toy("--victim", "model.onnx", status=2).err


def test_without_a_gradient_robustness_uses_square(toy):
    write_onnx("model.onnx", ["n", 3, "h", "w"])
    run = toy("--victim", "model.onnx", "--set", 'direct_attacks=["apgd-ce","square"]')
    assert run.manifest["direct"]["model.onnx"]["attacks"] == {"square": "Square"}
    assert run.summary.query("attack == 'worst-case'").accuracy.tolist() == [0]
