"""Recipes for TOSA's element-wise operators. None may break a REQUIRE of the specification."""

import itertools

import numpy as np

from tosa_cases import BITS, FLOATS, INTEGERS, is_float, limits, recipe

LOW32, HIGH32 = limits("int32")
ARITHMETIC = f"int32 {FLOATS}"


def in_any_order(case, x, y):
    return [x, y] if case.chance(0.5) else [y, x]


def with_ties(case, x):
    """A partner that equals x in places, if its shape allows."""
    y = case.partner(x)
    if y.shape == x.shape and x.data is not None:
        y.data = np.where(case.random.random(x.shape) < 0.3, x.data, y.data)
    return y


def extremes_facing(values, shape):
    """The least and the greatest of the values that each element of a partner of this shape meets."""
    axes = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return values.min(axes, keepdims=True), values.max(axes, keepdims=True)


@recipe("ADD SUB", ARITHMETIC, graphs=28)
def add(operator, case, x):
    y = case.partner(x)
    if x.type == "int32":
        least, greatest = extremes_facing(case.values(x), y.shape)
        low, high = LOW32 - least, HIGH32 - greatest
        low, high = (low, high) if operator == "ADD" else (-high, -low)
        y = case.confined(y, np.maximum(low, LOW32), np.minimum(high, HIGH32))
    return case.elementwise(operator, [x, y])


@recipe("MUL", f"{INTEGERS} {FLOATS}", graphs=28)
def multiply(operator, case, x):
    y = case.partner(x)
    shift = 0
    if x.type == "int32" and case.chance(0.75):
        shift = case.choice(
            [1, 31, 32, 62, 63, case.between(2, 30), case.between(2, 30), case.between(33, 61)]
        )
        most = min(((HIGH32 - 1) << shift) // max(case.peak(x), 1), 2**31)
        y.data = np.asarray(case.integers(y.shape, -most, min(most, HIGH32)), np.int32)
    if shift == 63:  # The rounded product must not reach 2^63.
        y = case.confined(y, -HIGH32, HIGH32)
    type = x.type if is_float(x.type) else "int32"
    return case.elementwise(operator, in_any_order(case, x, y), type, [case.constant([shift], "int8")])


@recipe("INTDIV", "int32", graphs=28)
def divide(operator, case, x):
    y = case.partner(x)
    least, _ = extremes_facing(case.values(x), y.shape)
    is_undefined = (y.data == 0) | ((y.data == -1) & (least == LOW32))
    y.data = np.asarray(np.where(is_undefined, case.choice([-7, -2, 1, 3]), y.data), np.int32)
    return case.elementwise(operator, [x, y])


@recipe("ARITHMETIC_RIGHT_SHIFT LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT", INTEGERS, graphs=21)
def shift(operator, case, x):
    places = case.operand(case.integers(case.broadcast_of(x.shape), 0, BITS[x.type] - 1), x.type)
    attributes = {"round": case.chance(0.6)} if operator == "ARITHMETIC_RIGHT_SHIFT" else {}
    return case.elementwise(operator, [x, places], **attributes)


@recipe("BITWISE_AND BITWISE_OR BITWISE_XOR", INTEGERS, graphs=7)
@recipe("LOGICAL_AND LOGICAL_OR LOGICAL_XOR", "bool")
def combine_bits(operator, case, x):
    return case.elementwise(operator, in_any_order(case, x, case.partner(x)))


@recipe("MAXIMUM MINIMUM", ARITHMETIC)
def extreme(operator, case, x):
    return case.elementwise(operator, in_any_order(case, x, with_ties(case, x)), nan_mode=case.nan_mode())


@recipe("EQUAL GREATER GREATER_EQUAL", ARITHMETIC)
def compare(operator, case, x):
    return case.elementwise(operator, in_any_order(case, x, with_ties(case, x)), "bool")


@recipe("SELECT", f"bool {INTEGERS} {FLOATS}", graphs=7)
def select(operator, case, x):
    y = case.partner(x)
    shape = case.broadcast_of(np.broadcast_shapes(x.shape, y.shape))
    condition = case.operand(case.array(shape, "bool"), "bool")
    return case.elementwise(operator, [condition, *in_any_order(case, x, y)])


@recipe("POW", FLOATS)
def power(operator, case, x):
    x.data = np.asarray(np.abs(np.nan_to_num(x.data)))
    exponents = case.sprinkled(
        case.random.uniform(-6, 6, case.broadcast_of(x.shape)), [0, 0.5, 1, 2, -1], 0.3
    )
    least, _ = extremes_facing(x.data, exponents.shape)
    exponents = np.where(least < np.finfo(x.data.dtype).tiny, np.abs(exponents) + 0.25, exponents)
    return case.elementwise(operator, [x, case.operand(exponents, x.type)])


@recipe("BITWISE_NOT", INTEGERS, graphs=7)
@recipe("CLZ", "int32")
@recipe("LOGICAL_NOT", "bool")
@recipe("CEIL COS ERF EXP FLOOR LOG RECIPROCAL RSQRT SIGMOID SIN TANH", FLOATS)
@recipe("IDENTITY", f"bool int4 {INTEGERS} int48 {FLOATS}", graphs=7)
def unary(operator, case, x):
    return case.elementwise(operator, [x])


def negatable(case, x):
    return case.confined(x, -HIGH32, HIGH32) if x.type == "int32" else x


@recipe("ABS", ARITHMETIC)
def absolute(operator, case, x):
    return case.elementwise(operator, [negatable(case, x)])


@recipe("NEGATE", f"{INTEGERS} {FLOATS}")
def negate(operator, case, x):
    zero_points = [case.zero_point(x.type), case.zero_point(x.type)]
    return case.elementwise(operator, [negatable(case, x)], parameters=zero_points)


@recipe("CLAMP", f"int8 int16 {FLOATS}")
def clamp(operator, case, x):
    low, high = np.sort(np.nan_to_num(case.array([2], x.type), posinf=np.inf, neginf=-np.inf))
    if not is_float(x.type) and case.chance(0.6):  # As after a layer, where most values pass.
        least, greatest = limits(x.type)
        low, high = case.between(least, 0), case.choice([greatest, case.between(0, greatest)])
    return case.elementwise(operator, [x], min_val=low, max_val=high, nan_mode=case.nan_mode())


@recipe("TABLE", "int8 int16", graphs=28)
def table(operator, case, x):
    entries = case.array([256 if x.type == "int8" else 513], x.type)
    for index in range(1, len(entries)):  # A slope must fit int16.
        entries[index] = np.clip(entries[index], entries[index - 1] - 32768, entries[index - 1] + 32767)
    type = "int8" if x.type == "int8" else "int32"
    return case.elementwise(operator, [x], type, [case.constant(entries, x.type)])


def pairs(sources, targets):
    return [
        f"{source},{target}" for source in sources.split() for target in targets.split() if source != target
    ]


CASTS = (
    pairs("bool", INTEGERS)
    + pairs(INTEGERS, f"bool {INTEGERS} {FLOATS}")
    + pairs(FLOATS, f"{INTEGERS} {FLOATS}")
)


@recipe("CAST", " ".join(CASTS), graphs=7)
def cast(operator, case, x, type):
    if is_float(x.type) and not is_float(type) and x.data is not None:
        with np.errstate(over="ignore"):
            near_ends = np.add.outer(limits(type), [-1, -0.5, 0, 0.5, 1]).ravel().astype(x.data.dtype)
        x.data = case.sprinkled(np.where(np.isnan(x.data), 3.5, x.data), near_ends)
    return case.elementwise(operator, [x], type)


# The input's type, what it is read as, and the result. One side may be unsigned if both are narrow.
RESCALES = [
    f"{source},{source},{target}" for source in f"{INTEGERS} int48".split() for target in INTEGERS.split()
]
for source, target in itertools.product(["int8", "int16"], repeat=2):
    RESCALES += [f"{source},{source},u{target}", f"{source},u{source},{target}"]


def rescale_zero_point(case, type):
    """The operand, which is signless, and the number that it stands for."""
    signless = type.removeprefix("u")
    is_offset = type == "uint16" and case.chance(0.5)
    operand = case.constant([-32768], signless) if is_offset else case.zero_point(signless)
    return operand, int(as_declared(case.values(operand), type)[0])


def as_declared(values, type):
    return values % 2 ** BITS[type[1:]] if type.startswith("u") else values


def scale_for(case, peak, multiplier_bits, result_bits, is_wild):
    """A multiplier and a shift. Unless wild, they bring the peak near the result's range."""
    half = 2 ** (multiplier_bits - 1)
    multiplier = half if case.chance(0.2) else case.between(half, 2 * half - 1)  # A power of two makes ties.
    shift = (peak * multiplier).bit_length() - result_bits + case.between(-1, 2)
    if is_wild:
        multiplier = int(case.integers([], 0, 2 * half - 1))
        shift = case.choice(
            [2, 31, 32, 62, case.between(2, 62), (peak * multiplier).bit_length() - result_bits]
        )
    least = peak.bit_length() + 1 if multiplier_bits == 31 else (peak * multiplier).bit_length() - 30
    return multiplier, min(max(shift, least, 2), 62)


def rescaled(case, x, source, target, wild=0.0, result_bits=None):
    """`source` is x's type or, like `target`, may be unsigned."""
    signless = target.removeprefix("u")
    scale32 = source != "int48" and case.chance(0.75)
    per_channel = len(x.shape) > 0 and x.shape[-1] < 1000 and case.chance(0.5)
    input_zp, offset = rescale_zero_point(case, source)
    output_zp, _ = rescale_zero_point(case, target)
    sizes = np.abs(as_declared(case.values(x), source) - offset)
    peaks = sizes.reshape(-1, x.shape[-1] if per_channel else 1).max(0)
    is_wild = case.chance(wild)
    bits = 31 if scale32 else 15, result_bits or BITS[signless] - 1
    multipliers, shifts = zip(*(scale_for(case, int(peak), *bits, is_wild) for peak in peaks), strict=True)
    scale = [case.constant(multipliers, "int32" if scale32 else "int16"), case.constant(shifts, "int8")]
    return case.elementwise(
        "RESCALE",
        [x],
        signless,
        [*scale, input_zp, output_zp],
        scale32=scale32,
        rounding_mode="DOUBLE_ROUND" if scale32 and case.chance(0.5) else "SINGLE_ROUND",
        per_channel=per_channel,
        input_unsigned=source != x.type,
        output_unsigned=target != signless,
    )


@recipe("RESCALE", " ".join(RESCALES))
def rescale(_, case, x, source, target):
    return rescaled(case, x, source, target, wild=0.3)
