"""A value for which a program would be wrong stops the run, from the graph, the program or its assembly."""

import numpy as np
import pytest
from onnx import TensorProto

import tflite_writer
import tosa_writer
from harness import hexlane
from onnx_models import Net, input_arguments, runtime_outputs


@pytest.fixture(params=["graph", "program", "assembly"])
def load(request, tmp_path):
    """Gives a function that runs the graph in that form. A saved one is compiled for the good inputs."""

    def load(graph, good):
        model = graph
        if request.param != "graph":
            model = tmp_path / "saved.hlx"
            hexlane("compile", graph, "-o", model, *input_arguments(tmp_path, good))
        if request.param == "assembly":
            model = tmp_path / "saved.s"
            hexlane("disasm", tmp_path / "saved.hlx", "-o", model)

        def run(inputs, status=0):
            arguments = input_arguments(tmp_path, inputs)
            done = hexlane("run", model, "--out", tmp_path / "out", *arguments, status=status)
            return done.stderr if status else np.load(*(tmp_path / "out" / "outputs").iterdir())

        return run

    return load


def summed_in_onnx(folder, x, axes):
    net = Net()
    return net.save(folder, net("ReduceSum", net.input(x), net.input(axes.astype(np.int64)), keepdims=0))


def summed_in_tflite(folder, x, axes):
    graph = tflite_writer.Graph()
    graph.output(graph.apply("SUM", [graph.input(x), graph.input(axes)], np.float32, shape=(3,)))
    for tensor, name in zip(graph.model.subgraphs[0].tensors, ["x0", "x1"], strict=False):
        tensor.name = name
    return graph.save(folder)


@pytest.mark.parametrize("write", [summed_in_onnx, summed_in_tflite])
@pytest.mark.parametrize("load", ["program", "assembly"], indirect=True)
def test_a_program_built_for_one_value_takes_no_other(tmp_path, load, write):
    x, axes = np.arange(9, dtype=np.float32).reshape(3, 3), np.int32([1])
    run = load(write(tmp_path, x, axes), {"x0": x, "x1": axes})
    np.testing.assert_array_equal(run({"x0": x, "x1": axes}), x.sum(1))
    np.testing.assert_array_equal(run({"x0": x}), x.sum(1))
    assert "of 'x1' is 0, but the program was built for 1" in run({"x0": x, "x1": axes - 1}, status=2)


def test_a_declared_output_shape_is_the_only_one(tmp_path, public_models):
    hexlane(
        "compile", public_models / "tflite/int16x8_seanet/transpose_conv0.tflite", "-o", tmp_path / "p.hlx"
    )
    np.save(tmp_path / "shape.npy", np.int32([1, 3, 13, 64]))
    message = hexlane("run", tmp_path / "p.hlx", "--input", tmp_path / "shape.npy", status=2).stderr
    assert "is 13, but the program was built for 12" in message


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
def test_a_computed_index_out_of_range(tmp_path, load, operator):
    net = Net()
    steps = net.input(np.ones((6, 1), np.int64))
    positions = net("CumSum", steps, np.int64(0))
    path = net.save(tmp_path, net(operator, np.arange(7, dtype=np.float32)[:, None] + 1, positions))
    run = load(path, net.inputs)
    np.testing.assert_array_equal(run(net.inputs), *runtime_outputs(path, net.inputs))
    too_far = {"x0": np.array([[1], [1], [1], [1], [1], [2]])}
    assert "holds 7, but 'n1' takes it as an index into 7 positions" in run(too_far, status=1)


def test_random_indices_out_of_range_are_no_failure(tmp_path):
    net = Net()
    indices = net("Cast", net("Mul", net.input(net.normal(50)), 100.0), to=TensorProto.INT32)
    summary = hexlane("run", net.save(tmp_path, net("Gather", net.normal(3, 8), indices))).stdout
    assert "an index into 3 positions. The cycles hold." in summary


SPREADING = {
    "depthwise": lambda net, x: net("Conv", x, net.normal(8, 1, 3, 3), group=8),
    "transposed": lambda net, x: net("ConvTranspose", x, net.normal(8, 4, 3, 3), strides=[2, 2]),
}
CONTAINING = {
    "plain": lambda net, x: net("Conv", x, net.normal(4, 8, 3, 3)),
    "transposed": lambda net, x: net("ConvTranspose", x, net.normal(8, 4, 4, 4), strides=[2, 2]),
}


def convolved(folder, layer):
    net = Net()
    path = net.save(folder, layer(net, net.input(net.normal(1, 8, 6, 6))))
    spoilt = net.inputs["x0"].copy()
    spoilt[0, 3, 2, 2] = np.nan
    return path, net.inputs, {"x0": spoilt}


@pytest.mark.parametrize("name", SPREADING)
def test_a_nan_that_would_spread(tmp_path, load, name):
    path, good, spoilt = convolved(tmp_path, SPREADING[name])
    run = load(path, good)
    np.testing.assert_allclose(run(good), *runtime_outputs(path, good), atol=0.02)
    assert "holds nan, but layer 'n0' needs finite values" in run(spoilt, status=1)


@pytest.mark.parametrize("name", CONTAINING)
def test_a_nan_that_stays_in_its_windows(tmp_path, load, name):
    path, good, spoilt = convolved(tmp_path, CONTAINING[name])
    np.testing.assert_allclose(load(path, good)(spoilt), *runtime_outputs(path, spoilt), atol=0.02)


@pytest.mark.parametrize("bits", [4, 48])
def test_an_input_beyond_its_declared_width(tmp_path, load, bits):
    ends = np.array([-(1 << bits - 1), (1 << bits - 1) - 1], tosa_writer.DTYPES[f"int{bits}"])
    graph = tosa_writer.Graph()
    x = graph.input(ends, f"int{bits}")
    graph.outputs = [graph.add("IDENTITY", [x], ends.shape, x.type)]
    run = load(graph.write(tmp_path / "model.tosa"), {x.name: ends})
    np.testing.assert_array_equal(run({x.name: ends}), ends)
    for step in (-1, 1):
        assert f"declared as an integer of {bits} bits" in run({x.name: ends + step}, status=2)
