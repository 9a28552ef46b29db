"""Functions of floats, against NumPy in fp64 and the error bounds of the TOSA 1.0.1 specification."""

import math

import numpy as np
import pytest

from harness import run_with
from tosa_writer import DTYPES, Graph

FUNCTIONS = {
    "CEIL": np.ceil,
    "COS": np.cos,
    "ERF": np.vectorize(math.erf),
    "EXP": np.exp,
    "FLOOR": np.floor,
    "LOG": np.log,
    "RECIPROCAL": np.reciprocal,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "SIGMOID": lambda x: 1 / (1 + np.exp(-x)),
    "SIN": np.sin,
    "TANH": np.tanh,
}
UNITS_IN_THE_LAST_PLACE = {"CEIL": 0, "FLOOR": 0, "ERF": 5, "RECIPROCAL": 1, "RSQRT": 2}


def samples(type):
    """Every fp16; of fp32, any bits and many ordinary sizes. Subnormals may be flushed, so there are none."""
    if type == "fp16":
        x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    else:
        random = np.random.default_rng(0)
        anything = random.integers(0, 1 << 32, 20000, np.uint32).view(np.float32)
        ordinary = random.normal(size=40000) * 2 ** random.uniform(-4, 5, 40000)
        x = np.concatenate([anything, np.float32([0, -0.0, np.inf, -np.inf, np.nan, *ordinary])])
    return x[(x == 0) | ~(abs(x) < np.finfo(x.dtype).tiny)]


def relative_bound(limits, size, factor, least=0, root=1):
    size = np.maximum(abs(size), float(limits.tiny))
    return float(limits.eps) ** (1 / root) * np.maximum(size * factor, least)


def exp_units(limits, x):
    return (3 if limits.bits == 32 else 1) + 2 * abs(x)


def error_bound(operator, limits, x, true):
    if operator in UNITS_IN_THE_LAST_PLACE:
        return relative_bound(limits, 2 ** np.floor(np.log2(abs(true))), UNITS_IN_THE_LAST_PLACE[operator])
    return {
        "COS": relative_bound(limits, 1 + abs(x), 1, root=2),
        "EXP": relative_bound(limits, true, exp_units(limits, x)),
        "LOG": relative_bound(limits, true, 5, 0.5),
        "SIGMOID": relative_bound(limits, true, 2 + 2 * abs(x)),
        "SIN": np.maximum(relative_bound(limits, x, 2, root=2), math.pi * float(limits.tiny)),
        "TANH": relative_bound(limits, true, 4 * exp_units(limits, x), 0.5),
    }[operator]


def is_within(found, true, bound, limits):
    bound = np.where(np.isfinite(bound), bound, 0)
    overflows = (found == np.copysign(np.inf, true)) & (abs(true) + bound > float(limits.max))
    underflows = (found == 0) & (abs(true) - bound < float(limits.tiny))
    return np.where(np.isnan(true), np.isnan(found), (abs(found - true) <= bound) | overflows | underflows)


@pytest.mark.parametrize("type", ["fp16", "fp32"])
def test_functions_of_one_input(tmp_path, type):
    graph = Graph()
    x = graph.input(samples(type))
    graph.outputs = [graph.add(operator, [x], x.shape, type) for operator in FUNCTIONS]
    outputs, _ = run_with(tmp_path, graph.write(tmp_path / "graph.tosa"), graph.arrays())
    limits = np.finfo(DTYPES[type])
    wrong = {}
    with np.errstate(all="ignore"):
        real = x.data.astype(np.float64)
        for (operator, function), output in zip(FUNCTIONS.items(), graph.outputs, strict=True):
            true = function(real)
            found = outputs[output.name].astype(np.float64)
            is_right = is_within(found, true, error_bound(operator, limits, real, true), limits)
            is_special = ((real == 0) | np.isinf(real)) & ~np.isnan(true)
            is_exact = (found == true) & (np.signbit(found) == np.signbit(true))
            misses = real[~np.where(is_special, is_exact, is_right)]
            if misses.size > 0:
                wrong[operator] = (misses.size, misses[:5])
    assert not wrong, str(wrong)


@pytest.mark.parametrize("type", ["fp16", "fp32"])
def test_pow(tmp_path, type):
    random = np.random.default_rng(1)
    graph = Graph()
    sizes = 2 ** random.uniform(-8, 3.5, (2, 20000))
    operands = [graph.input(2 ** (sizes[0] * random.choice([-1, 1], 20000)), type)]
    operands.append(graph.input(sizes[1] * random.choice([-1, 1], 20000), type))
    output = graph.add("POW", operands, (20000,), type)
    outputs, _ = run_with(tmp_path, graph.write(tmp_path / "graph.tosa"), graph.arrays())
    limits = np.finfo(DTYPES[type])
    x, y = (operand.data.astype(np.float64) for operand in operands)
    true = x**y
    in_exponent = relative_bound(limits, y * np.log(x), 5.5, abs(0.55 * y))
    in_exp = relative_bound(limits, true, exp_units(limits, y * np.log(x) + in_exponent))
    bound = true * np.expm1(in_exponent) + in_exp
    assert is_within(outputs[output.name].astype(np.float64), true, bound, limits).all()
