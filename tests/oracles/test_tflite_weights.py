"""Integer weights behind a DEQUANTIZE: their size in memory, and their results against LiteRT's on floats."""

import re

import numpy as np
import pytest

from harness import hexlane, report
from tflite_writer import ABSENT, Graph, options, run_hexlane, run_litert

STEPS = {"strideH": 2, "strideW": 2}
RANGES = {"int8": (-127, 127), "uint8": (0, 255), "int4": (-7, 7)}


def floats(graph, *shape):
    return graph.input(np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32))


def rows(graph):
    return graph.input(np.array([95, 0, 7, 7, 40], np.int32))


def zeros(graph, count):
    return graph.constant(np.zeros(count, np.float32))


def moved(graph, weights):
    flat = graph.apply("RESHAPE", [weights, graph.constant([64, 96])], np.float32)
    return graph.apply("TRANSPOSE", [flat, graph.constant([1, 0])], np.float32)


# The operator, the weights' shape and the axis of their scales, its inputs, and its options.
USES = {
    "dense": (
        "FULLY_CONNECTED",
        (96, 64),
        0,
        lambda g, w: [floats(g, 3, 64), w, ABSENT],
        options("FullyConnected"),
    ),
    "moved": (
        "FULLY_CONNECTED",
        (8, 8, 96),
        2,
        lambda g, w: [floats(g, 3, 64), moved(g, w), ABSENT],
        options("FullyConnected"),
    ),
    "convolution": (
        "CONV_2D",
        (32, 3, 3, 16),
        0,
        lambda g, w: [floats(g, 1, 6, 6, 16), w, zeros(g, 32)],
        options("Conv2D", **STEPS),
    ),
    "depthwise": (
        "DEPTHWISE_CONV_2D",
        (1, 7, 7, 64),
        3,
        lambda g, w: [floats(g, 1, 8, 8, 64), w, zeros(g, 64)],
        options("DepthwiseConv2D", depthMultiplier=1, **STEPS),
    ),
    "transposed": (
        "TRANSPOSE_CONV",
        (16, 4, 4, 24),
        0,
        lambda g, w: [g.constant([1, 8, 8, 16]), w, floats(g, 1, 4, 4, 24)],
        options("TransposeConv", **STEPS),
    ),
    "matmul": ("BATCH_MATMUL", (1, 64, 96), 2, lambda g, w: [floats(g, 2, 3, 64), w], options("BatchMatMul")),
    "gather": ("GATHER", (96, 64), 0, lambda g, w: [w, rows(g)], options("Gather")),
    "gather_across": ("GATHER", (64, 96), 0, lambda g, w: [w, rows(g)], options("Gather", axis=1)),
    "embedding": ("EMBEDDING_LOOKUP", (96, 64), 1, lambda g, w: [rows(g), w], None),
}


def model(folder, use, make_weights):
    operator, _, _, inputs, settings = USES[use]
    graph = Graph()
    graph.output(graph.apply(operator, inputs(graph, make_weights(graph)), np.float32, None, settings))
    folder.mkdir()
    return graph.save(folder), graph.values


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("kind", RANGES)
@pytest.mark.parametrize("use", USES)
def test_they_stay_integers(tmp_path, use, kind, per_channel):
    _, shape, axis, _, _ = USES[use]
    random, (least, most) = np.random.default_rng(0), RANGES[kind]
    stored = random.integers(least, most + 1, shape).astype(np.uint8 if kind == "uint8" else np.int8)
    count = shape[axis] if per_channel else 1
    scales = (random.uniform(0.5, 1, count) / most).astype(np.float32)
    zero_points = random.integers(100, 150, count) if kind == "uint8" else np.zeros(count, int)
    along = [count if at == axis else 1 for at in range(len(shape))]
    reals = ((stored - zero_points.reshape(along)) * scales.reshape(along)).astype(np.float32)

    def dequantised(graph):
        integers = graph.constant(stored, (scales, zero_points, axis), int4=kind == "int4")
        return graph.apply("DEQUANTIZE", [integers], np.float32, shape=shape)

    path, values = model(tmp_path / "integers", use, dequantised)
    (expected,) = run_litert(*model(tmp_path / "floats", use, lambda graph: graph.constant(reals)))
    (found,), figures = run_hexlane(tmp_path, path, values)
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-3 * np.abs(expected).max())
    assert "LiteRT would" not in " ".join(figures["assumptions"])

    held = int(re.search(r"weights +([\d,]+) bytes", hexlane("inspect", path).stdout)[1].replace(",", ""))
    is_packed = kind == "int4" and USES[use][0] not in ("GATHER", "EMBEDDING_LOOKUP")
    # Beside them, at most a scale and a zero point for each channel.
    assert held <= stored.size // (2 if is_packed else 1) + 8 * shape[axis]


def test_they_cost_what_dynamic_range_weights_do(tmp_path):
    stored = np.random.default_rng(0).integers(-7, 8, (1024, 1024), np.int8)
    costs = []
    for dequantises in (False, True):
        graph = Graph()
        weights = graph.constant(stored, (np.linspace(0.01, 0.02, 1024), [0] * 1024, 0), int4=True)
        if dequantises:
            weights = graph.apply("DEQUANTIZE", [weights], np.float32, shape=stored.shape)
        inputs = [floats(graph, 1, 1024), weights, ABSENT]
        graph.output(graph.apply("FULLY_CONNECTED", inputs, np.float32, None, options("FullyConnected")))
        figures = report(graph.save(tmp_path), "--timing-only")
        costs.append((figures["cycles"], figures["dram"]["read_bytes"]))
    assert costs[0] == costs[1]
    assert costs[1][1] < 0.6 * stored.size


def test_other_operators_and_outputs_get_floats(tmp_path):
    graph = Graph()
    stored = np.random.default_rng(0).integers(-127, 128, (3, 16, 16), np.int8)
    weights = graph.apply("DEQUANTIZE", [graph.constant(stored, (0.01, 3))], np.float32, shape=stored.shape)
    x = floats(graph, *stored.shape)
    graph.output(weights, graph.apply("ADD", [x, weights], np.float32))
    for pair in ([weights, x], [x, weights]):
        graph.output(graph.apply("BATCH_MATMUL", pair, np.float32, None, options("BatchMatMul")))
    path = graph.save(tmp_path)
    found, _ = run_hexlane(tmp_path, path, graph.values)
    for ours, theirs in zip(found, run_litert(path, graph.values), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-3 * np.abs(theirs).max(), strict=True)
