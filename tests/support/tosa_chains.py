"""Recipes for graphs of several TOSA operators, which the compiler fuses."""

import math

from tosa_cases import RECIPES, USUAL_ELEMENTS, is_float, limits, recipe
from tosa_elementwise import in_any_order, rescaled
from tosa_moves import reshaped
from tosa_windows import IMAGE

PRODUCTS = [
    "CONV2D",
    "CONV2D",
    "CONV2D",
    "DEPTHWISE_CONV2D",
    "DEPTHWISE_CONV2D",
    "TRANSPOSE_CONV2D",
    "MATMUL",
]
MOVES = ["CONCAT", "PAD", "RESHAPE", "REVERSE", "SLICE", "TILE", "TRANSPOSE", "IDENTITY"]


def is_integer_signature(signature):
    return not any(map(is_float, signature))


def applied(case, name, x):
    """With any signature that takes x and stays in its profile, after a RESHAPE if the rank does not suit."""
    chosen = RECIPES[name]
    if len(x.shape) not in chosen.ranks:
        x = reshaped(case, x, case.choice(chosen.ranks))
    signatures = [each for each in chosen.signatures if each[0] == x.type]
    signatures = [each for each in signatures if is_float(x.type) or is_integer_signature(each)]
    return case.apply(name, x, *case.choice(signatures)[1:])


def sometimes(case, probability, names, x):
    return applied(case, case.choice(names), x) if case.chance(probability) else x


def sometimes_an_output(case, x):
    """An intermediate value that is also an output must survive fusion."""
    if case.chance(0.12) and x.data is None and x not in case.outputs:
        case.outputs.append(x)
    return x


def narrowed(case, x, type):
    x = sometimes_an_output(case, rescaled(case, sometimes_an_output(case, x), x.type, type, wild=0.1))
    return sometimes(case, 0.6, ["CLAMP"], x)


def layer(case, x):
    sums = applied(case, case.choice(PRODUCTS), sometimes(case, 0.15, ["PAD"], x))
    if sums.type == "int32" and case.chance(0.25):
        sums = applied(case, case.choice(["ADD", "RESHAPE", "TRANSPOSE"]), sums)
    return narrowed(case, sums, x.type if case.chance(0.85) else case.choice(["int8", "int16"]))


def rescaled_pair(case, x, y):
    """Two quantised tensors are brought to int32, combined and narrowed, as converters spell it."""
    operator = case.choice(["ADD", "ADD", "ADD", "SUB", "MUL", "MAXIMUM"])
    bits = 13 if operator == "MUL" else case.between(16, 28)
    wide = [rescaled(case, each, each.type, "int32", result_bits=bits) for each in in_any_order(case, x, y)]
    if case.chance(0.3):
        wide[0] = rescaled(case, wide[0], "int32", "int32", result_bits=bits)
    shift = [case.constant([0], "int8")] if operator == "MUL" else []
    return narrowed(case, case.elementwise(operator, wide, parameters=shift), x.type)


def is_small(x):
    return math.prod(x.shape) <= 4 * USUAL_ELEMENTS


@recipe("layers", "int8 int16", IMAGE, graphs=90)
def layers(_, case, x):
    x = layer(case, x)
    x = sometimes(case, 0.3, ["MAX_POOL2D", "AVG_POOL2D", "TABLE" if x.type == "int8" else "NEGATE"], x)
    return layer(case, x) if is_small(x) and case.chance(0.4) else x


@recipe("rescaled_pairs", "int8 int16", graphs=49)
def rescaled_pairs(_, case, x):
    return rescaled_pair(case, x, case.partner(x))


@recipe("residuals", "int8 int16", IMAGE, graphs=25)
def residual(_, case, x):
    x = layer(case, x) if case.chance(0.5) else x
    x = x if len(x.shape) == 4 else reshaped(case, x, 4)
    channels = x.shape[-1]
    accumulator = "int32" if x.type == "int8" else "int48"
    is_dense = channels <= 65 and case.chance(0.6)
    shape = [channels, 3, 3, channels] if is_dense else [3, 3, channels, 1]
    operands = [x, case.constant(case.array(shape, "int8"), "int8")]
    operands += [case.constant(case.integers([channels], *limits("int16")), accumulator)]
    operands += [case.zero_point(x.type), case.zero_point("int8")]
    window = {"pad": [1] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": accumulator.upper()}
    sums = case.add("CONV2D" if is_dense else "DEPTHWISE_CONV2D", operands, x.shape, accumulator, **window)
    return rescaled_pair(case, narrowed(case, sums, x.type), x)


def operators_taking(type):
    return [
        name
        for name, each in RECIPES.items()
        if name.isupper() and any(s[0] == type and is_integer_signature(s) for s in each.signatures)
    ]


def joined(case, x, y):
    """Of two values in use, by an operator that is defined for all of them."""
    if x.type == "bool":
        return case.elementwise(case.choice(["LOGICAL_AND", "LOGICAL_OR", "LOGICAL_XOR"]), [x, y])
    if case.chance(0.4):
        return case.elementwise("MUL", [x, y], "int32", [case.constant([0], "int8")])
    if x.type == "int32" and case.chance(0.5):
        return case.elementwise("SELECT", [case.elementwise("GREATER", [x, y], "bool"), y, x])
    return case.elementwise("BITWISE_XOR", [x, y])


@recipe("webs", "int8 int16 int32", graphs=70)
def web(_, case, x):
    """Any operators, each on a recent value, so that values are shared and branches meet again."""
    case.elements = USUAL_ELEMENTS
    made = [x]
    for _ in range(case.between(3, 9)):
        x = made[-1] if case.chance(0.7) else case.choice(made)
        twins = [y for y in made if (y.shape, y.type) == (x.shape, x.type) and y is not x]
        names = operators_taking(x.type)
        if not is_small(x) or case.chance(0.6):
            names = [name for name in names if RECIPES[name].ranks == range(7)]
        if x.type == "int48":
            result = rescaled(case, x, x.type, case.choice(["int8", "int16", "int32"]))
        elif twins and case.chance(0.4):
            result = joined(case, x, case.choice(twins))
        else:
            result = applied(case, case.choice(MOVES if is_small(x) and case.chance(0.2) else names), x)
        made.append(sometimes_an_output(case, result))
    return made[-1]


@recipe("float_layers", "fp16 fp32", IMAGE, graphs=30)
def float_layers(_, case, x):
    """On small whole numbers every step is exact, so the results must be too."""
    case.has_whole_floats = True
    x.data = case.array(x.shape, x.type)
    x = applied(case, case.choice(PRODUCTS), sometimes(case, 0.15, ["PAD"], x))
    for _ in range(case.between(1, 4)):
        names = [
            "CLAMP",
            "CLAMP",
            "ADD",
            "SUB",
            "MAXIMUM",
            "NEGATE",
            "ABS",
            "MAX_POOL2D",
            "TRANSPOSE",
            "SLICE",
        ]
        x = applied(case, case.choice(names), sometimes_an_output(case, x))
    return x
