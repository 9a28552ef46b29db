"""The kernels for functions of one value and for pools: equal to the runtimes, and near their floors."""

import numpy as np
import onnx
import pytest

from harness import report
from onnx_models import Net, both_outputs
from tflite_cases import SAME, VALID, Case
from tflite_writer import options, run_hexlane, run_litert

MACHINES = [[], ["--config=tiny"], ["--set=vector.bytes=256"]]
FAST_DRAM = "--set=dram.gb_per_s=800"  # So that the lanes set the time, and a table is soon loaded.


def exact_run(case, *arguments):
    path = case.save(case.folder)
    found, figures = run_hexlane(case.folder, path, case.values, *arguments)
    for at, (ours, theirs) in enumerate(zip(found, run_litert(path, case.values), strict=True)):
        assert np.unique(theirs).size > 1
        np.testing.assert_array_equal(ours, theirs, strict=True, err_msg=f"output {at}")
    return figures


def cycles_of(case, *arguments):
    return report(case.save(case.folder), "--timing-only", *arguments)["cycles"]


def packets_for_each_vector(cycles, array):
    """On base, whose four contexts together issue two packets a cycle."""
    return 2 * cycles / (array.nbytes / 128)


def with_constant(case, name, x, shape, span=4.0):
    constant = case.constant(case.array(shape), case.encoding(1))
    return case.apply(name, [x, constant], case.dtype, case.encoding(span))


def spelled_prelu(case, x, slopes):
    """As converters write it: the greater of x and its product, in one encoding."""
    product = with_constant(case, "MUL", x, slopes)
    encoding = case.encoding()
    sides = [case.apply("QUANTIZE", [side], case.dtype, encoding) for side in (x, product)]
    return case.apply("MAXIMUM", sides, case.dtype, encoding)


def tangle(case, x, constants, rounds):
    """Each round reads both the last one and x, so no part of it is a chain."""
    y = x
    for _ in range(rounds):
        y = case.apply("ADD", [spelled_prelu(case, y, constants), x], case.dtype, case.encoding(6))
    return y


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    ("shape", "slopes"),
    [
        ((1, 37, 41, 16), (16,)),
        ((1, 30, 32, 24), (1, 1, 24)),
        ((1, 53, 53, 3), (3,)),
        ((1, 12, 11, 256), (256,)),
        ((1, 12, 11, 300), (300,)),
        ((2, 6, 30, 31), (6, 1, 1)),
        ((1, 300, 9, 15), (300, 1, 1)),
        ((1, 200, 5, 7), (5, 7)),
    ],
)
def test_a_byte_function_that_differs_by_channel(tmp_path, shape, slopes, machine):
    case = Case(tmp_path, "int8", 1)
    case.output(spelled_prelu(case, case.activation(*shape), slopes))
    exact_run(case, FAST_DRAM, *machine)


def test_a_spelled_prelu_is_near_its_floor(tmp_path):
    case = Case(tmp_path, "int8", 2)
    case.output(spelled_prelu(case, case.activation(1, 96, 96, 16), (1, 1, 16)))
    dram_cycles = 2 * case.values[0].nbytes / (50e9 / 1478e6)
    assert exact_run(case)["cycles"] < 1.3 * dram_cycles


@pytest.mark.parametrize(
    ("dtype", "constants", "most_packets"),
    [("int8", (), 12), ("uint8", (), 12), ("int8", (32,), 19), ("int16", (), 19)],
)
def test_a_long_tangle_is_one_table(tmp_path, dtype, constants, most_packets):
    case = Case(tmp_path, dtype, 3)
    case.output(tangle(case, case.activation(1, 96, 96, 32), constants, rounds=6))
    figures = exact_run(case, FAST_DRAM)
    assert len(figures["layers"]) == 1
    assert packets_for_each_vector(figures["cycles"], case.values[0]) < most_packets


@pytest.mark.parametrize("constants", [(), (32,)])
def test_a_table_takes_in_other_tables(tmp_path, constants):
    case = Case(tmp_path, "int8", 4)
    x = case.activation(1, 40, 40, 32)
    gate = case.apply("LOGISTIC", [with_constant(case, "ADD", x, constants)], np.int8, (1 / 256, -128))
    case.output(case.apply("MUL", [x, gate], np.int8, case.encoding()))
    assert len(exact_run(case)["layers"]) == 1


@pytest.mark.parametrize(("dtype", "result", "constants"), [("int16", "int8", ()), ("int8", "int16", (8,))])
def test_a_table_between_widths(tmp_path, dtype, result, constants):
    case = Case(tmp_path, dtype, 5)
    y = tangle(case, case.activation(1, 90, 90, 8), constants, rounds=3)
    case.output(case.apply("QUANTIZE", [y], result, case.encoding(6, result)))
    assert len(exact_run(case)["layers"]) == 1


def test_results_that_share_nodes_each_get_a_table(tmp_path):
    case = Case(tmp_path, "int8", 6)
    x = case.activation(1, 20, 20, 32)
    shared = tangle(case, x, (), rounds=2)
    case.output(*(case.apply(name, [shared, x], np.int8, case.encoding(8)) for name in ("MUL", "SUB")))
    assert len(exact_run(case)["layers"]) == 2


@pytest.mark.parametrize("machine", MACHINES)
def test_a_function_that_no_table_suits(tmp_path, machine):
    case = Case(tmp_path, "int16", 7)
    case.output(tangle(case, case.activation(1, 24, 24, 24), (24,), rounds=2))
    exact_run(case, *machine)


@pytest.mark.parametrize(("dtype", "constants"), [(np.uint8, ()), (np.int8, (12, 1, 1)), (np.uint16, ())])
def test_plain_integers_of_onnx_become_one_table(tmp_path, dtype, constants):
    net = Net()
    limits = np.iinfo(dtype)
    stored = net.input(net.random.integers(limits.min, limits.max + 1, (1, 12, 64, 64), dtype))
    x = net("Cast", stored, to=onnx.TensorProto.INT64)
    cube = net("Mul", net("Mul", x, x), net("Add", x, net.random.integers(1, 999, constants)))
    y = net(
        "Where", net("Less", x, np.int64(9)), net("Div", cube, np.int64(77)), net("Mod", cube, np.int64(251))
    )
    path = net.save(tmp_path, net("CastLike", y, stored))
    ((ours, theirs),) = both_outputs(tmp_path, path, net.inputs)
    np.testing.assert_array_equal(ours, theirs)
    figures = report(path, "--timing-only", FAST_DRAM)
    assert len(figures["layers"]) == 1
    assert packets_for_each_vector(figures["cycles"], theirs) < 25


def pool(case, name, x, window, stride, padding):
    settings = options(
        "Pool2D",
        padding=padding,
        filterHeight=window[0],
        filterWidth=window[1],
        strideH=stride[0],
        strideW=stride[1],
    )
    case.output(case.apply(f"{name}_POOL_2D", [x], case.dtype, case.encoding_of(x), settings))


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("channels", [1, 3, 16, 24, 64, 136])
def test_pools_of_every_shape(tmp_path, channels, dtype, machine):
    case = Case(tmp_path, dtype, channels)
    # Bell-shaped, so that the maxima of large windows differ. Two corners give the extreme sums.
    limits = np.iinfo(dtype)
    values = case.random.normal(0.5, 0.1, (2, 20, 32, channels)).clip(0, 1)
    values[0, :6, :6], values[0, -6:, -6:] = 1, 0
    values[1] *= 0.9
    x = case.input((limits.min + values * (limits.max - limits.min)).astype(dtype), case.encoding())
    for name in ("MAX", "AVERAGE"):
        pool(case, name, x, (2, 2), (2, 2), VALID)
        pool(case, name, x, (3, 3), (2, 2), SAME)
        pool(case, name, x, (20, 32), (1, 1), VALID)
        for _ in range(3):
            window, stride = case.random.integers(1, 20, 2), case.random.choice([1, 1, 2, 3, 5], 2)
            pool(case, name, x, window.tolist(), stride.tolist(), case.random.choice([SAME, VALID]))
    case.expect_moved("MEAN", x, [1, 2], settings=options("Reducer", keepDims=True))
    exact_run(case, *machine)


@pytest.mark.parametrize(
    ("name", "shape", "window", "stride", "most_packets"),
    [
        ("MAX", (224, 224, 16), 2, 2, 3),
        ("MAX", (448, 448, 3), 3, 2, 6),
        ("AVERAGE", (70, 70, 192), 3, 1, 8),
        ("MAX", (52, 52, 256), 13, 1, 12),
        ("AVERAGE", (224, 224, 16), 224, 1, 2.5),
    ],
)
def test_pools_take_few_packets_and_gain_from_wider_vectors(
    tmp_path, name, shape, window, stride, most_packets
):
    case = Case(tmp_path, "int8", 0)
    padding = VALID if window == shape[0] else SAME
    pool(case, name, case.activation(1, *shape), (window, window), (stride, stride), padding)
    narrow, usual, wide = (
        cycles_of(case, FAST_DRAM, f"--set=vector.bytes={width}") for width in (64, 128, 256)
    )
    assert narrow > usual > wide
    assert packets_for_each_vector(usual, case.values[0]) < most_packets
