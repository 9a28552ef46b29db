"""Integers of every width against ONNX Runtime and LiteRT, and against Python's where those round."""

import itertools
import math

import numpy as np
import pytest
from onnx import TensorProto

from awkward_integers import WIDE, awkward_values, check_seed, wrapped
from harness import hexlane, refusal, report, run_with
from onnx_models import Net, both_outputs
from tflite_cases import Case
from tflite_writer import options


def outputs_of(folder, net, *names, arguments=()):
    outputs, _ = run_with(folder, net.save(folder, *names), net.inputs, "--check", *arguments)
    return [outputs[name] for name in names]


def assert_as_in_runtime(folder, net, *names):
    for name, pair in zip(names, both_outputs(folder, net.save(folder, *names), net.inputs), strict=True):
        np.testing.assert_array_equal(*pair, name)


def assert_exact(folder, net, expected, arguments=()):
    """`expected` has Python's integers for each output, which wrap in its type."""
    for name, ours in zip(expected, outputs_of(folder, net, *expected, arguments=arguments), strict=True):
        np.testing.assert_array_equal(ours, wrapped(expected[name], ours.dtype), name)


def mixed_values(net, count, dtype):
    kinds = ["edges", "sizes", "noise"]
    return net.random.permutation(
        np.concatenate([awkward_values(net.random, count, dtype, k) for k in kinds])
    )


def towards_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


@pytest.mark.parametrize("seed", range(36))
def test_awkward_graphs_equal_the_runtime(tmp_path, seed):
    check_seed(seed, tmp_path)


def test_results_beyond_32_bits_do_not_wrap(tmp_path):
    net = Net()
    hundred_thousand = net.input(np.array([100_000]))
    expected = {
        net("Mul", hundred_thousand, hundred_thousand): [10**10],
        net("Cast", net.input(np.array([3 * 10**9], np.uint32)), to=TensorProto.INT64): [3 * 10**9],
        net("ReduceMean", net.input(np.full(4, 2 * 10**9, np.int32))): [2 * 10**9],
    }
    assert [ours.tolist() for ours in outputs_of(tmp_path, net, *expected)] == list(expected.values())


@pytest.mark.parametrize("config", ["base", "tiny"])
@pytest.mark.parametrize("dtype", WIDE)
def test_division_is_exact_for_any_operands(tmp_path, dtype, config):
    net = Net()
    arrays = [mixed_values(net, 3000, dtype) for _ in range(2)]
    a, b = (array.astype(object) for array in arrays)
    x, y = map(net.input, arrays)
    quotients = np.frompyfunc(towards_zero, 2, 1)(a, b)
    expected = {
        net("Div", x, y): quotients,
        net("Mod", x, y, fmod=1): np.where(b == 0, 0, a - quotients * b),
        net("Mod", x, y): a % np.where(b == 0, 1, b),
    }
    assert_exact(tmp_path, net, expected, ["--config", config])


@pytest.mark.parametrize("dtype", WIDE)
def test_reductions_are_exact_beyond_doubles(tmp_path, dtype):
    net = Net()
    array = mixed_values(net, 407, dtype).reshape(33, 37)
    array[0], array[1] = np.iinfo(dtype).max - np.arange(37, dtype=dtype) % 5, np.iinfo(dtype).min
    x, odd, a = net.input(array), net.input(array | 1), array.astype(object)
    expected = {}
    for axis in (0, 1):
        sums = a.sum(axis, keepdims=True)
        expected |= {
            net("ReduceSum", x, [axis]): sums,
            net("ReduceMean", x, [axis]): np.frompyfunc(towards_zero, 2, 1)(sums, a.shape[axis]),
            net("ReduceProd", odd, [axis]): (a | 1).prod(axis, keepdims=True),
            net("ReduceMax", x, [axis]): a.max(axis, keepdims=True),
            net("ReduceMin", x, [axis]): a.min(axis, keepdims=True),
            net("ArgMax", x, axis=axis): array.argmax(axis, keepdims=True),
            net("ArgMin", x, axis=axis): array.argmin(axis, keepdims=True),
        }
    assert_exact(tmp_path, net, expected)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_powers_wrap_and_negative_ones_are_truncated(tmp_path, dtype):
    net = Net()
    bases, exponents = [3, -7, 1, -1, -1, 0, 0, 2, 12345], [39, 22, -5, -5, -4, 0, 9, -1, 2**31 - 1]
    x = net.input(np.array(bases, dtype))
    expected = {
        net("Pow", x, net.input(np.array(exponents, dtype))): [
            pow(a, n, 2**64) if n >= 0 else math.trunc(a**n) for a, n in zip(bases, exponents, strict=True)
        ],
        net("Pow", x, 21.0): [a**21 for a in bases],
    }
    assert_exact(tmp_path, net, expected)


@pytest.mark.parametrize("dtype", WIDE)
def test_casts_round_once_to_floats_and_truncate_from_them(tmp_path, dtype):
    net = Net()
    ties = [(2**24 + odd << shift) + step for odd in (1, 3) for shift in range(40) for step in (-1, 0, 1)]
    array = np.concatenate([mixed_values(net, 500, dtype), wrapped(ties, dtype)])
    reals = (array * net.random.uniform(0, 0.99, array.shape)).astype(np.float32)
    code = getattr(TensorProto, dtype.upper())
    to_floats = net("Cast", net.input(array), to=TensorProto.FLOAT)
    assert_as_in_runtime(tmp_path, net, to_floats, net("Cast", net.input(reals), to=code))


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_constants_keep_every_bit(tmp_path, dtype):
    net = Net()
    big, step = np.array(2**62 + 1, dtype), np.array(3, dtype)
    x = net.input(np.array([5, 2**62, 2**62 + 2], dtype))
    expected = {
        net("Add", x, net("Mul", big, step)): [value + 3 * (2**62 + 1) for value in (5, 2**62, 2**62 + 2)],
        net("Clip", x, big): [2**62 + 1, 2**62 + 1, 2**62 + 2],
        net("Pad", x, [1, 0], big): [2**62 + 1, 5, 2**62, 2**62 + 2],
        net("Range", big, big + 7, step): [2**62 + 1, 2**62 + 4, 2**62 + 7],
    }
    assert_exact(tmp_path, net, expected)


def test_gemm_of_integers_wraps_in_their_type(tmp_path):
    net = Net()
    a, b, c = (awkward_values(net.random, shape, "int64", "sizes") for shape in [(9, 4), (5, 9), (5,)])
    y = net("Gemm", net.input(a), b, c, transA=1, transB=1, alpha=3.0)
    assert_exact(tmp_path, net, {y: 3 * a.T.astype(object) @ b.T.astype(object) + c.astype(object)})


def test_a_product_in_digits_counts_its_macs_once(tmp_path):
    net = Net()
    a, b = np.ones((4, 9), np.int64), np.ones((9, 5), np.int64)
    x = net.input(a)
    assert report(net.save(tmp_path, net("MatMul", x, b), net("MatMul", x, net.input(b))))["macs"] == 2 * 180


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
@pytest.mark.parametrize("huge", [2**32 + 1, -(2**32), 2**63 - 1])
def test_a_huge_index_is_not_taken_for_a_small_one(tmp_path, operator, huge):
    net = Net()
    ids = net.input(np.array([[1], [-1]]))
    table = np.array([[10], [20], [30]])
    picked = net(operator, table, net("Add", ids, 0))
    assert outputs_of(tmp_path, net, picked)[0].ravel().tolist() == [20, 30]
    np.save(tmp_path / "huge.npy", np.array([[1], [huge]]))
    for y, status in [(picked, 1), (net(operator, table, ids), 2)]:
        failed = hexlane("run", net.save(tmp_path, y), "--input", tmp_path / "huge.npy", status=status)
        assert "index into 3 positions" in failed.stderr


def test_only_proved_ranges_shorten_a_program(tmp_path):
    def cycles(values, bounds):
        net = Net()
        x = net("Clip", net.input(np.full(4096, values)), *bounds)
        return run_with(tmp_path, net.save(tmp_path, net("Div", x, 7)), net.inputs)[1]["cycles"]

    assert cycles(1, [0, 2**40]) == cycles(2**39, [0, 2**40]) > 1.5 * cycles(1, [0, 2**30])


def test_expect_and_input_see_the_last_bit(tmp_path):
    net = Net()
    path = net.save(tmp_path, net("Add", net.input(np.zeros(1, np.uint64)), np.uint64(2**63)))
    for name, array in {
        "x": [2**62 + 1],
        "negative": [-1],
        "y": [3 * 2**62 + 1],
        "near": [3 * 2**62],
    }.items():
        np.save(tmp_path / f"{name}.npy", np.array(array))
    report(path, "--input", tmp_path / "x.npy", "--expect", tmp_path / "y.npy")
    failed = hexlane("run", path, "--input", tmp_path / "x.npy", "--expect", tmp_path / "near.npy", status=1)
    assert str(3 * 2**62 + 1) in failed.stderr
    assert "cannot hold as u64" in refusal("run", path, "--input", tmp_path / "negative.npy")


def test_tflite_int64(tmp_path):
    case = Case(tmp_path, "int64", 0)
    x, y = (case.input(awkward_values(case.random, (4, 40), "int64", "sizes") >> 8) for _ in range(2))
    small = case.input(case.random.integers(1, 100, (4, 40)))
    for name, other in {"ADD": y, "SUB": y, "MUL": small, "MAXIMUM": y, "FLOOR_MOD": small}.items():
        case.expect(name, [x, other])
    case.expect("LESS", [x, y], dtype=bool)
    for name in ["SUM", "MEAN", "REDUCE_MIN"]:
        case.expect(name, [x, case.constant([1])], options("Reducer"))
    case.expect("PADV2", [x, case.constant([[0, 1], [2, 0]]), case.constant(np.array(2**60 + 1))])
    for name, ours, theirs in case.results():
        np.testing.assert_array_equal(ours, theirs, name)


# Nearest pixels

COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
SCALES = [0.1, 0.3, 1 / 3, 0.4, 0.6, 0.7, 0.8, 0.9, 1.01, 1.1, 1.2, 1.4, 1.6, 1.7, 2, 2.2, 2.8, 3, 10 / 3]
SIZES = [(2, 82), (6, 9), (7, 1), (14, 46), (20, 6), (26, 22), (30, 52), (44, 26), (62, 14), (112, 100)]


def test_shrinking_by_four_fifths_picks_pixel_5(tmp_path):
    net = Net()
    settings = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    y = net("Resize", net.input(np.arange(10, dtype=np.float32)), "", np.float32([0.8]), **settings)
    assert outputs_of(tmp_path, net, y)[0].tolist() == [0, 1, 2, 3, 5, 6, 7, 8]


@pytest.mark.parametrize("coordinates", [*COORDINATES, "tf_half_pixel_for_nn"])
def test_nearest_pixels_are_those_of_onnx_runtime(tmp_path, coordinates):
    net = Net(opset=19 if coordinates in COORDINATES else 11)
    nothing = np.zeros(0, np.float32)
    resized = []
    for rounding in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]:
        settings = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
        for size, scale in itertools.product([10, 45, 77], SCALES):
            row = np.arange(size, dtype=np.int32)[None]
            resized.append(net("Resize", row, nothing, np.float32([1, scale]), **settings))
        for size, to in SIZES:
            row = np.arange(size, dtype=np.int32)[None]
            resized.append(net("Resize", row, nothing, nothing, [1, to], **settings))
    assert_as_in_runtime(tmp_path, net, net("Concat", *resized, axis=1))


@pytest.mark.parametrize("sampling", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
def test_nearest_pixels_are_those_of_litert(tmp_path, sampling):
    case = Case(tmp_path, "float32", 0)
    for size, to in SIZES + [(to, size) for size, to in SIZES if to > 1]:
        row = case.input(np.arange(size, dtype=np.float32).reshape(1, 1, size, 1))
        case.expect_moved(
            "RESIZE_NEAREST_NEIGHBOR", row, [1, to], settings=options("ResizeNearestNeighbor", **sampling)
        )
    case.agree(float_error=0)
