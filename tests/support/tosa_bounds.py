"""The precision that TOSA 1.0 requires of each floating-point operator, around a result computed in fp64."""

import copy
import math

import numpy as np

from tosa_cases import defined_outputs
from tosa_writer import DTYPES

ULPS = {"ADD": 0.5, "SUB": 0.5, "MUL": 0.5, "CAST": 0.5, "CEIL": 0.5, "FLOOR": 0.5}
ULPS |= {"RECIPROCAL": 1, "RSQRT": 2, "ERF": 5}
# These have a table of their results for zeros and infinities.
TABULATED = {"ABS", "CEIL", "COS", "ERF", "EXP", "FLOOR", "LOG", "NEGATE"}
TABULATED |= {"RECIPROCAL", "RSQRT", "SIGMOID", "SIN", "TANH"}
MOVES = {"CONCAT", "GATHER", "IDENTITY", "PAD", "RESHAPE", "REVERSE"}
MOVES |= {"SCATTER", "SELECT", "SLICE", "TILE", "TRANSPOSE"}
DOT_PRODUCTS = {
    "AVG_POOL2D",
    "CONV2D",
    "CONV3D",
    "DEPTHWISE_CONV2D",
    "MATMUL",
    "REDUCE_SUM",
    "TRANSPOSE_CONV2D",
}


class Format:
    def __init__(self, type):
        about = np.finfo(DTYPES[type])
        self.fraction_bits = about.nmant
        self.least_normal = float(about.tiny)
        self.greatest = float(about.max)
        self.exp_error = 3 if type == "fp32" else 1

    def ulp(self, true):
        power = np.maximum(2.0 ** (np.frexp(true)[1] - 1), self.least_normal)
        return np.where(np.isfinite(true) & (true != 0), power * 2.0**-self.fraction_bits, 0)

    def bound(self, magnitude, factor, floor=0, divisor=1):
        """The specification's calcAbsErrorBound."""
        size = np.maximum(np.maximum(np.abs(magnitude), self.least_normal) * factor, floor)
        return size * 2.0 ** -(self.fraction_bits / divisor)

    def admits(self, got, true, bound):
        """The specification's tosa_reference_check_fp_bnd."""
        got = np.where(true < 0, -got, got)
        low, high = np.abs(true) - bound, np.abs(true) + bound
        low, high = (np.where(np.abs(end) > self.greatest, end * np.inf, end) for end in (low, high))
        is_within = np.where(got == 0, low < self.least_normal, (low <= got) & (got <= high))
        return np.where(np.isnan(true), np.isnan(got), is_within | ~np.isfinite(bound))


def error_bound(operation, true, format):
    x = operation.inputs[0].data.astype(np.float64)
    match operation.operator:
        case "EXP":
            return format.bound(true, format.exp_error + 2 * np.abs(x))
        case "SIGMOID":
            return format.bound(true, 2 * (1 + np.abs(x)))
        case "TANH":
            return format.bound(true, 4 * (format.exp_error + 2 * np.abs(x)), floor=0.5)
        case "LOG":
            return format.bound(true, 5, floor=0.5)
        case "COS":
            return format.bound(1 + np.abs(x), 1, divisor=2)
        case "SIN":
            return np.maximum(format.bound(x, 2, divisor=2), np.pi * format.least_normal)
        case "POW":
            y = operation.inputs[1].data.astype(np.float64)
            exponent = y * np.log(x)
            slip = format.bound(exponent, 5.5, floor=np.abs(0.55 * y))
            bound = true * np.expm1(slip) + format.bound(true, format.exp_error + 2 * np.abs(exponent + slip))
            return np.where((x == 0) | (y == 0), 0, bound)
        case "REDUCE_PRODUCT":
            growth = (1 + 2.0 ** (-format.fraction_bits - 1)) ** x.shape[operation.attributes["axis"]] - 1
            return np.maximum(np.abs(true), format.least_normal) * growth
        case "RESIZE":
            peak = np.abs(x).max()
            return np.maximum(format.bound(peak, 20), 0.006 * peak)
    return format.ulp(true) * ULPS.get(operation.operator, 0)


def terms_of(operation):
    """The length of each dot product."""
    x = operation.inputs[0]
    match operation.operator:
        case "AVG_POOL2D":
            return math.prod(operation.attributes["kernel"])
        case "REDUCE_SUM":
            return x.shape[operation.attributes["axis"]]
        case "MATMUL":
            return x.shape[-1]
    return operation.inputs[1].data.size // operation.output.shape[-1]


def in_fp64(graph, path):
    return defined_outputs(graph, path, "--precise_mode=1")[graph.results()[0].name]


def sums_of_sizes(graph, path):
    """The operator's result on the magnitudes of its operands."""
    graph = copy.deepcopy(graph)
    (operation,) = graph.operations
    operands = operation.inputs[
        : 3 if "CONV" in operation.operator else 2 if operation.operator == "MATMUL" else 1
    ]
    for operand in operands:
        operand.data = np.maximum(np.abs(operand.data), np.finfo(operand.data.dtype).tiny)
    if not operation.attributes.get("local_bound", True):
        operands[0].data = np.full_like(operands[0].data, operands[0].data.max())
    return in_fp64(graph, path.with_stem("sizes"))


def dot_product_judge(graph, path, true, format):
    """The specification's tosa_reference_check_dotproduct. Its test of the mean error needs its own data."""
    (operation,) = graph.operations
    sizes = sums_of_sizes(graph, path)
    accumulator = Format(operation.attributes.get("acc_type", operation.output.type).lower())
    roundings = math.ceil(terms_of(operation) / 2 ** ((accumulator.fraction_bits - format.fraction_bits) / 2))
    roundings += "CONV" in operation.operator
    half_ulp = 2.0 ** (-1 - format.fraction_bits)
    is_bounded = np.isfinite((sizes * (1 + 2 * roundings * half_ulp)).astype(DTYPES[operation.output.type]))

    def judge(got):
        errors = np.where(is_bounded, (got - true) / np.maximum(sizes * half_ulp, format.least_normal), 0)
        is_right = np.where(np.isnan(true), np.isnan(got), np.abs(errors) <= 2 * roundings)
        if is_right.all() and np.square(np.nan_to_num(errors)).mean() > 1.6 * roundings:
            return np.square(errors) <= 1.6 * roundings
        return is_right

    return judge


def is_same(got, true):
    return np.where(np.isnan(true), np.isnan(got), (got == true) & (np.signbit(got) == np.signbit(true)))


def float_judge(graph, path):
    """One operator's float result in fp64, and a function that tells which elements conform."""
    (operation,) = graph.operations
    format = Format(operation.output.type)
    true = in_fp64(graph, path).astype(np.float64)
    if operation.operator in DOT_PRODUCTS:
        return true, dot_product_judge(graph, path, true, format)
    if operation.operator in MOVES:
        return true, lambda got: is_same(got, true)
    bound = error_bound(operation, true, format)
    x = operation.inputs[0].data
    is_tabulated = (operation.operator in TABULATED) and (x == 0) | np.isinf(x)
    return true, lambda got: np.where(is_tabulated, is_same(got, true), format.admits(got, true, bound))
