"""What the onnx package's node tests leave out, against ONNX Runtime: older opsets, constant operands,
shape arithmetic, functions, and the formulas that the importer recognises."""

import math

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_models import Net, both_outputs, computing_nodes, float_nodes, save

END = np.iinfo(np.int64).max


def assert_as_runtime(folder, path, inputs):
    for ours, theirs in both_outputs(folder, path, inputs, "--precision=fp32"):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * np.abs(theirs).max())


def floats(*values):
    return np.array(values, np.float32)


def constant(net, value):
    return net("Constant", value=numpy_helper.from_array(np.asarray(value)))


def shape_arithmetic(net, x):
    end = net("Concat", net("Unsqueeze", constant(net, END), [0]), np.zeros(0, np.int64), axis=0)
    sizes = net("Slice", net("Shape", x), [2], end)
    nothing = net("Cast", net("Slice", sizes, [0], [0]), to=TensorProto.INT64)
    flat = net("Reshape", x, net("Concat", nothing, [0, -1], net("ReduceProd", sizes), axis=0))
    return net("Slice", flat, [-1], [-END], [2], [-2])


def sequences(net, x):
    parts = net("SplitToSequence", x, 3, axis=1)
    both = net("SequenceConstruct", net("SequenceAt", parts, -1), net("ReduceMax", x, [1]))
    return net("ConcatFromSequence", both, axis=0, new_axis=1)


def recurrent(operator, gates, **attributes):
    def build(net, x):
        weights = [net.normal(2, gates * 3, size, scale=0.4) for size in (7, 3)]
        steps = net("Reshape", x, [12, 4, 7])
        states, last = net(
            operator, steps, *weights, net.normal(2, gates * 6), "", net.normal(2, 4, 3),
            outputs=2, direction="bidirectional", hidden_size=3, **attributes,
        )  # fmt: skip
        return net("Add", states, last)

    return build


def scatter(net, x):
    return net("ScatterND", x, [[1, -1], [0, 2]], net("Reshape", net("Slice", x, [0], [1], [1]), [2, 6, 7]))


# By opset. Each is given an input of [2, 4, 6, 7].
CASES = {
    "upsample": (7, lambda net, x: net("Upsample", x, scales=[1.0, 1.0, 2.0, 3.0], mode="linear")),
    "slice by attributes": (9, lambda net, x: net("Slice", x, starts=[1, -4], ends=[END, -1], axes=[1, 3])),
    "pad by attributes": (9, lambda net, x: net("Pad", x, pads=[0, 0, 1, -2, 0, 1, -1, 2], value=1.5)),
    "clip by attributes": (9, lambda net, x: net("Clip", x, min=-0.5)),
    "non-zero": (9, lambda net, x: net("Gather", x, net("NonZero", floats(1, 0, 2, 3)), axis=1)),
    "resize to less": (10, lambda net, x: net("Resize", x, floats(1, 1, 0.6, 0.6))),
    "resize with an empty roi": (
        11,
        lambda net, x: net("Resize", x, floats(), floats(), [2, 4, 9, 5], mode="linear"),
    ),
    "softmax over the rest": (11, lambda net, x: net("Softmax", x, axis=2)),
    "hardmax over the rest": (11, lambda net, x: net("Hardmax", x)),
    "split by attribute": (11, lambda net, x: net("Split", x, outputs=2, axis=-1, split=[3, 4])[1]),
    "squeeze": (
        11,
        lambda net, x: net("Squeeze", net("Unsqueeze", net("ReduceSum", x, axes=[1]), axes=[-1, 0])),
    ),
    "shape arithmetic": (13, shape_arithmetic),
    "sequences": (18, sequences),
    "scatter": (18, scatter),
    "integer power": (
        18,
        lambda net, x: net("Pow", net("Cast", net("Mul", x, 9.0), to=TensorProto.INT32), np.int32(3)),
    ),
    "einsum of three": (
        18,
        lambda net, x: net("Einsum", x, x, net.normal(6, 5), equation="...id,...jd,jk->k...i"),
    ),
    "grouped transposed convolution": (
        18,
        lambda net, x: net(
            "ConvTranspose",
            x,
            net.normal(4, 3, 3, 4),
            net.normal(6),
            group=2,
            strides=[2, 3],
            auto_pad="SAME_LOWER",
        ),
    ),
    "dilated convolution in 3-D": (
        18,
        lambda net, x: net(
            "Conv", net("Unsqueeze", x, [0]), net.normal(3, 2, 2, 3, 2), dilations=[2, 1, 2], pads=[1] * 6
        ),
    ),
    "gemm": (
        18,
        lambda net, x: net(
            "Gemm",
            net("Flatten", x, axis=3),
            net.normal(5, 48),
            net.normal(1, 5),
            alpha=0.5,
            beta=2.0,
            transA=1,
            transB=1,
        ),
    ),
    "lstm": (18, recurrent("LSTM", 4, clip=1.5)),
    "gru": (18, recurrent("GRU", 3, linear_before_reset=1)),
    "rnn": (18, recurrent("RNN", 1, activations=["Relu", "Relu"])),
    "microsoft's gelu": (18, lambda net, x: net("com.microsoft.Gelu", x)),
}


@pytest.mark.parametrize("name", CASES)
def test_operator(tmp_path, name):
    opset, build = CASES[name]
    net = Net(opset)
    assert_as_runtime(tmp_path, net.save(tmp_path, build(net, net.input(net.normal(2, 4, 6, 7)))), net.inputs)


def layer_norm(net, x, power=2.0):
    centred = net("Sub", x, net("ReduceMean", x, axes=[-1]))
    variance = net("ReduceMean", net("Pow", centred, power), axes=[-1])
    normed = net("Div", centred, net("Sqrt", net("Add", variance, 1e-5)))
    return net("Add", net("Mul", normed, net.normal(7)), net.normal(7))


def rms_norm(net, x):
    root = net("Sqrt", net("Add", net("ReduceMean", net("Mul", x, x), axes=[-1]), 1e-6))
    return net("Mul", net.normal(7), net("Mul", x, net("Div", 1.0, root)))


def gelu(net, x, root=2**0.5):
    return net("Mul", net("Mul", x, net("Add", net("Erf", net("Div", x, root)), 1.0)), 0.5)


def gelu_by_tanh(net, x):
    inner = net("Mul", net("Add", x, net("Mul", net("Pow", x, 3.0), 0.044715)), math.sqrt(2 / math.pi))
    return net("Mul", net("Mul", x, 0.5), net("Add", 1.0, net("Tanh", inner)))


def batch_norm(net, x):
    return net("BatchNormalization", x, net.normal(4), net.normal(4), net.normal(4), net.normal(4) ** 2 + 0.1)


def convolution(net, x):
    return net("Conv", x, net.normal(4, 4, 3, 4))


def shared_convolution(net, x):
    y = convolution(net, x)
    return net("Sub", batch_norm(net, y), y)


TIDIED = {
    "layer norm": (layer_norm, ["Norm"]),
    "rms norm": (rms_norm, ["Norm"]),
    "gelu": (gelu, ["Unary"]),
    "gelu by tanh": (gelu_by_tanh, ["Unary"]),
    "silu": (lambda net, x: net("Mul", net("Sigmoid", x), x), ["Unary"]),
    "hard swish": (lambda net, x: net("Mul", x, net("HardSigmoid", x, alpha=1 / 6)), ["Unary"]),
    "batch norm": (lambda net, x: batch_norm(net, convolution(net, x)), ["Convolution"]),
    "bias": (lambda net, x: net("Add", net.normal(5), net("MatMul", x, net.normal(7, 5))), ["Convolution"]),
    "not a layer norm": (
        lambda net, x: layer_norm(net, x, 4.0),
        ["Reduce", "Binary", "Binary", "Reduce", "Binary", "Unary"] + ["Binary"] * 3,
    ),
    "not a gelu": (lambda net, x: gelu(net, x, 1.4), ["Binary", "Unary", "Binary", "Binary", "Binary"]),
    "not along the channels": (
        lambda net, x: net("Add", convolution(net, x), net.normal(4, 1)),
        ["Convolution", "Binary"],
    ),
    "not the only reader": (shared_convolution, ["Convolution", "ScaleShift", "Binary"]),
}


@pytest.mark.parametrize("name", TIDIED)
def test_what_exporters_spell_out(tmp_path, name):
    build, operators = TIDIED[name]
    net = Net(13)
    path = net.save(tmp_path, build(net, net.input(net.normal(2, 4, 6, 7))))
    assert [operator for operator, _ in computing_nodes(path, "--precision=fp32")] == operators
    assert_as_runtime(tmp_path, path, net.inputs)


def test_a_spelled_out_norm_does_not_overflow_fp16(tmp_path):
    net = Net(13)
    path = net.save(tmp_path, layer_norm(net, net.input(net.normal(3, 7, scale=2000))))
    [(ours, theirs)] = both_outputs(tmp_path, path, net.inputs)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def rounded(net, x, scale, zero_point):
    encoding = scale, np.uint8(zero_point)
    return net("DequantizeLinear", net("QuantizeLinear", x, *encoding), *encoding)


def test_quantisation_moves_back_through_clamps_and_moves(tmp_path):
    net = Net()
    x = rounded(net, net.input(net.normal(1, 4, 6, 6)), 1 / 32, 128)
    weights = net.random.integers(-127, 128, (4, 3, 2, 2), np.int8)
    weights = net("DequantizeLinear", weights, floats(1 / 64, 1 / 128, 1 / 256), np.zeros(3, np.int8), axis=1)
    y = net("Clip", net("ConvTranspose", x, weights, group=2), -1.0, 2.5)
    y = net("Pad", net("MaxPool", y, kernel_shape=[2, 2]), [0, 0, 0, 1] * 2, 0.8)
    y = net("Concat", y, net("Pad", x, [0, 0, 0, 1] * 2), axis=1)
    path = net.save(tmp_path, net("QuantizeLinear", net("Transpose", y), 1 / 16, np.uint8(40)))
    assert float_nodes(path) == []
    [(ours, theirs)] = both_outputs(tmp_path, path, net.inputs)
    assert np.abs(ours.astype(int) - theirs).max() <= 1


@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8])
@pytest.mark.parametrize("use", ["Gemm", "Transpose", "Gather"])
def test_blocks_along_the_second_axis(tmp_path, element, use):
    net = Net()

    def integers(*shape):
        least = 0 if element == TensorProto.UINT4 else -8
        return helper.make_tensor("", element, shape, net.random.integers(least, least + 16, shape).ravel())

    weights = net(
        "DequantizeLinear", integers(6, 40), net.normal(6, 3), integers(6, 3), axis=1, block_size=16
    )
    x = net.input(net.normal(2, 40))
    y = {
        "Gemm": lambda: net("Gemm", x, weights, transB=1),
        "Transpose": lambda: net("MatMul", x, net("Transpose", weights)),
        "Gather": lambda: net("Add", x, net("Gather", weights, [5, 1])),
    }[use]()
    assert_as_runtime(tmp_path, net.save(tmp_path, y), net.inputs)


def test_microsoft_operators_in_forms_that_the_quantiser_does_not_emit(tmp_path):
    net = Net()
    x = net.input(net.random.integers(0, 256, (2, 5, 5, 3), np.uint8))
    encoding = 0.1, np.uint8(100)
    pooled = net(
        "com.microsoft.QLinearAveragePool", x, *encoding, *encoding, kernel_shape=[3, 3], channels_last=1
    )
    rows = net.input(net.random.integers(0, 256, (6, 2), np.uint8))
    weights, bias = net.random.integers(0, 256, (6, 4), np.uint8), np.int32([900, -70, 0, 5000])
    product = net("com.microsoft.QGemm", rows, *encoding, weights, *encoding, bias, alpha=0.3, transA=1)
    assert_as_runtime(tmp_path, net.save(tmp_path, pooled, product), net.inputs)


def test_functions_and_branches(tmp_path):
    def branch(operator):
        result = helper.make_tensor_value_info(operator, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(operator, ["leaky"], [operator])], operator, [], [result])

    leaky = helper.make_node("LeakyRelu", ["x"], ["leaky"])
    leaky.attribute.append(helper.make_attribute_ref("alpha", 1, ref_attr_name="slope"))
    nodes = [
        leaky,
        helper.make_node("Size", ["x"], ["size"]),
        helper.make_node("Equal", ["size", "count"], ["fits"]),
        helper.make_node("If", ["fits"], ["y"], then_branch=branch("Sin"), else_branch=branch("Neg")),
    ]
    net = Net()
    x = net.input(net.normal(2, 3))
    model = net.model(net("local.Bend", x, 6), net("local.Bend", x, 5, slope=0.1))
    model.opset_import.append(helper.make_opsetid("local", 1))
    defaults = [helper.make_attribute("slope", 0.5)]
    model.functions.append(
        helper.make_function(
            "local", "Bend", ["x", "count"], ["y"], nodes, model.opset_import, attribute_protos=defaults
        )
    )
    model.graph.node.reverse()
    assert_as_runtime(tmp_path, save(model, tmp_path), net.inputs)
