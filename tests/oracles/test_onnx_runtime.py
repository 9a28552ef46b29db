"""Whole ONNX models against ONNX Runtime: public files, and what its own quantisers make."""

import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from harness import hexlane, report
from onnx_models import (
    Net,
    both_outputs,
    computing_nodes,
    cosine,
    float_nodes,
    quantised,
    save,
    written_outputs,
)


def random_inputs(path):
    graph = onnx.load(path).graph
    constants = {tensor.name for tensor in graph.initializer}
    [declared] = [one for one in graph.input if one.name not in constants]
    shape = [size.dim_value or 1 for size in declared.type.tensor_type.shape.dim]
    return {declared.name: np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)}


PUBLIC_FILES = {
    "Ultraface.version-RFB-320.onnx": 0.9999,
    "conv_qdq_s8s8_perchannel.onnx": 0.9999,
    "mnist_8/model.onnx": 0.9999,
    "qdq_with_multi_consumer_dq_nodes.fixed.qdq16.onnx": 0.9999,
    "qdq_with_multi_consumer_dq_nodes.onnx": 0.9999,
    "shufflenet-v2-12-int8.onnx": 0.998,
}


def test_every_public_file_is_covered(public_models):
    folder = public_models / "onnx"
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.onnx")} == set(PUBLIC_FILES)


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_file(tmp_path, public_models, name):
    path = public_models / "onnx" / name
    for ours, theirs in both_outputs(tmp_path, path, random_inputs(path)):
        print(f"{name}: cosine {cosine(ours, theirs):.6f}")
        assert cosine(ours, theirs) >= PUBLIC_FILES[name]
    if "qdq" in name:
        assert "Convolution" not in float_nodes(path)


def test_mnist_with_its_own_test_data(tmp_path, public_models):
    model, data = public_models / "onnx/mnist_8/model.onnx", public_models / "onnx/mnist_8/test_data_set_0"
    expected = numpy_helper.to_array(onnx.load_tensor(data / "output_0.pb"))
    arguments = ["--input", data / "input_0.pb", "--check"]
    tolerance = 1e-5 * np.abs(expected).max()
    hexlane(
        "run",
        model,
        *arguments,
        "--precision=fp32",
        "--expect",
        data / "output_0.pb",
        "--tolerance",
        tolerance,
    )
    [in_fp16] = written_outputs(tmp_path, report(model, *arguments, "--out", tmp_path))
    np.testing.assert_allclose(in_fp16, expected, atol=200 * tolerance)


def small_cnn():
    """Has every operator that the quantiser has a QLinear form for."""
    net = Net()
    x = net.input(net.normal(2, 4, 12, 12))
    x = net("Relu", net("Conv", x, net.normal(16, 4, 3, 3, scale=0.2), net.normal(16), pads=[1] * 4))
    y = net("Clip", net("Conv", x, net.normal(16, 1, 3, 3, scale=0.3), group=16, pads=[1] * 4), 0.0, 6.0)
    x = net("Mul", net("Add", x, y), net("Sigmoid", net("GlobalAveragePool", y)))
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    x = net("Concat", net("MaxPool", x, **window), net("AveragePool", y, **window), axis=1)
    x = net(
        "LeakyRelu",
        net("Conv", net("Pad", x, [0, 0, 1, 0] * 2), net.normal(8, 32, 3, 1, scale=0.1)),
        alpha=0.2,
    )
    x = net(
        "Where",
        net.normal(8, 1, 1) > 0,
        x,
        net("Resize", net("MaxPool", x, kernel_shape=[3, 3]), "", "", [2, 8, 5, 5]),
    )
    x = net("Gemm", net("Flatten", x), net.normal(32, 200, scale=0.05), net.normal(32), transB=1)
    logits = net("MatMul", x, net.normal(32, 10, scale=0.1))
    model = net.model(logits, net("Softmax", logits))
    return onnx.shape_inference.infer_shapes(model), net.inputs


QOPERATORS = {"QGemm"} | {
    f"QLinear{name}"
    for name in [
        "Add",
        "AveragePool",
        "Concat",
        "Conv",
        "GlobalAveragePool",
        "LeakyRelu",
        "MatMul",
        "Mul",
        "Sigmoid",
        "Softmax",
        "Where",
    ]
}
WITH_WHERE = {"extra_options": {"ForceQuantizeNoInputCheck": True}}
RECIPES = {
    "qdq int8": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, {"per_channel": True}),
    "qdq uint8": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, {}),
    "qdq uint8 by channel": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, {"per_channel": True}),
    "qdq 16 by 8": (QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt8, {"per_channel": True}),
    "qdq 16 by 16": (QuantFormat.QDQ, QuantType.QInt16, QuantType.QInt16, {}),
    "qdq int4": (QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt4, {"per_channel": True}),
    "qdq contrib": (
        QuantFormat.QDQ,
        QuantType.QUInt16,
        QuantType.QUInt8,
        {"extra_options": {"UseQDQContribOps": True}},
    ),
    "qdq float weights": (
        QuantFormat.QDQ,
        QuantType.QInt8,
        QuantType.QInt8,
        {"per_channel": True, "extra_options": {"AddQDQPairToWeight": True, "ActivationSymmetric": True}},
    ),
    "qoperator": (
        QuantFormat.QOperator,
        QuantType.QUInt8,
        QuantType.QInt8,
        {"per_channel": True, **WITH_WHERE},
    ),
    "qoperator uint8": (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8, WITH_WHERE),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_statically_quantised(tmp_path, recipe):
    form, activations, weights, options = RECIPES[recipe]
    model, inputs = small_cnn()
    path = quantised(
        save(model, tmp_path),
        [inputs],
        quant_format=form,
        activation_type=activations,
        weight_type=weights,
        **options,
    )
    if form == QuantFormat.QOperator:
        assert {node.op_type for node in onnx.load(path).graph.node} >= QOPERATORS
    assert float_nodes(path) == ["Unary", "Unary"]
    for ours, theirs in both_outputs(tmp_path, path, inputs):
        # A rounding that falls the other way in one layer moves an 8-bit result by a step or two of 255.
        assert np.abs(ours - theirs).max() <= (2.5 / 255 if "16" not in activations.name else 1e-3) * np.ptp(
            theirs
        )


def test_dynamically_quantised(tmp_path):
    net = Net()
    x = net("Conv", net.input(net.normal(1, 8, 6, 6)), net.normal(16, 8, 3, 3), net.normal(16), pads=[1] * 4)
    rows = net("Reshape", net("Relu", x), [3, 192])
    model = onnx.shape_inference.infer_shapes(net.model(net("MatMul", rows, net.normal(192, 24))))
    path = tmp_path / "dynamic.onnx"
    quantization.quantize_dynamic(save(model, tmp_path), path, weight_type=QuantType.QUInt8, per_channel=True)
    assert computing_nodes(path).count(("Convolution", "i32")) == 2
    [(ours, theirs)] = both_outputs(tmp_path, path, net.inputs, "--precision=fp32")
    assert np.abs(ours - theirs).max() <= 1e-5 * np.abs(theirs).max()
    # In fp16, some activations round to the next byte. The integer sums must not overflow.
    assert cosine(*both_outputs(tmp_path, path, net.inputs)[0]) >= 0.9999


@pytest.mark.parametrize("form", [QuantFormat.QOperator, QuantFormat.QDQ], ids=["MatMulNBits", "qdq"])
@pytest.mark.parametrize("symmetric", [True, False])
def test_int4_blocks(tmp_path, form, symmetric):
    net = Net()
    model = net.model(net("MatMul", net.input(net.normal(2, 3, 80)), net.normal(80, 40)))
    quantiser = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=symmetric, quant_format=form)
    quantiser.process()
    path = save(quantiser.model.model, tmp_path)
    weight_bytes = re.search(r"weights +([\d,]+) bytes", hexlane("inspect", path).stdout)[1]
    assert int(weight_bytes.replace(",", "")) < 80 * 40
    [(ours, theirs)] = both_outputs(tmp_path, path, net.inputs)
    assert np.abs(ours - theirs).max() <= 2e-3 * np.abs(theirs).max()
