"""For each TOSA operator, a valid graph of that one operation, and changes to it that each break one rule."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tosa_writer import Graph

INPUTS = "ERROR_IF(inputs do not meet its Arguments)"
OUTPUTS = "ERROR_IF(outputs do not meet its Arguments)"
ATTRIBUTES = "ERROR_IF(attributes do not meet its Arguments)"
TYPES = "ERROR_IF(types are not among its Supported Data Types)"
MOST = 2**31 - 1
HUGE = 2**63 - 1


@dataclass
class Tensor:
    type: str
    shape: tuple
    constant: object = None


def tensor(type, *shape):
    return Tensor(type, shape)


def constant(type, *values):
    return Tensor(type, np.shape(values), values)


def sizes(*values):
    return constant("shape", *values)


@dataclass
class Case:
    operator: str
    arguments: dict  # Tensors and attributes by name; the inputs are in order, and None leaves one out.
    rule: str = ""  # The one that it breaks, if any, as hexlane's message states it.
    facts: str = ""  # Part of the rest of the message.
    dissent: str = ""  # What the reference model does, where it does not name the same kind of rule.

    def graph(self):
        graph = Graph()
        attributes = {name: value for name, value in self.arguments.items() if value is not None}
        output = attributes.pop("output")
        inputs = []
        for name, value in list(attributes.items()):
            if isinstance(value, Tensor):
                del attributes[name]
                is_input = value.constant is None
                make, data = (
                    (graph.input, np.ones(value.shape)) if is_input else (graph.constant, value.constant)
                )
                inputs.append(make(data, value.type))
        if not inputs:
            graph.input(np.ones(1), "int8")  # The reference model needs one.
        graph.add(self.operator, inputs, output.shape, output.type, **attributes)
        return graph

    def changed(self, rule, facts="", /, **changes):
        return Case(self.operator, self.arguments | changes, rule, facts)

    def valid(self, **changes):
        return self.changed("", **changes)

    def though_reference(self, dissent):
        return replace(self, dissent=dissent)

    def error_if(self, condition, facts="", /, **changes):
        return self.changed(f"ERROR_IF({condition})", facts, **changes)

    def require(self, condition, facts="", /, **changes):
        return self.changed(f"REQUIRE({condition})", facts, **changes)

    def retyped(self, **types):
        """With one type in the place of another throughout: retyped(int8="int16")."""
        tensors = {name: value for name, value in self.arguments.items() if isinstance(value, Tensor)}
        changes = {
            name: Tensor(types.get(t.type, t.type), t.shape, t.constant) for name, t in tensors.items()
        }
        return Case(self.operator, self.arguments | changes)

    def shaped(self, name, *shape):
        return {name: Tensor(self.arguments[name].type, shape)}

    def output(self, *shape):
        return self.shaped("output", *shape)

    def wider(self, name, axis):
        shape = list(self.arguments[name].shape)
        shape[axis] += 1
        return self.shaped(name, *shape)


CASES = []


def operators(names, *arguments):
    """Registers a generator that yields the cases of each of these operators."""

    def register(cases):
        for operator in names.split():
            CASES.extend(cases(operator, *arguments))
        return cases

    return register


@operators("CEIL COS ERF EXP FLOOR LOG RECIPROCAL RSQRT SIGMOID SIN TANH", "fp32")
@operators("ABS BITWISE_NOT CLZ", "int32")
@operators("LOGICAL_NOT", "bool")
def unary(operator, type):
    yield (case := Case(operator, dict(input=tensor(type, 2, 3), output=tensor(type, 2, 3))))
    yield case.changed(OUTPUTS, "has shape [3, 2], but the input has [2, 3]", **case.output(3, 2))
    yield case.retyped(**{type: "int48"}).changed(TYPES, "is int48")


@operators("IDENTITY")
def identity(operator):
    yield (case := Case(operator, dict(input=tensor("int8", 2), output=tensor("int8", 2))))
    yield case.changed(OUTPUTS, "but both are in_out_t", output=tensor("int16", 2)).though_reference(
        "crashes"
    )
    yield case.changed(INPUTS, "the number of inputs is 2, not 1", other=tensor("int8", 2))


@operators("CAST")
def cast(operator):
    yield (case := Case(operator, dict(input=tensor("int8", 2), output=tensor("fp32", 2))))
    yield case.changed(TYPES, "in_t,out_t is int8,int48", output=tensor("int48", 2))
    yield case.changed(OUTPUTS, **case.output(2, 1))


@operators("CLAMP")
def clamp(operator):
    yield (
        case := Case(operator, dict(input=tensor("fp32", 2), output=tensor("fp32", 2), min_val=3, max_val=3))
    )
    yield case.error_if("max_val < min_val", "min_val is 3 and max_val is 2.5", max_val=2.5)
    yield case.retyped(fp32="int8").error_if("max_val < min_val", max_val=-3)
    yield case.error_if("isNaN(min_val) || isNaN(max_val)", min_val=math.nan)
    yield case.error_if("isNaN(min_val) || isNaN(max_val)", max_val=math.nan)


def zero_points(case, **types):
    """`types` gives the specification's name for each zero point's type, which must not be int8."""
    for name, type in types.items():
        point = constant(case.arguments[name].type, -1)
        yield case.error_if(f"{type} != i8_t && {name} != 0", "the zero point is -1", **{name: point})


@operators("NEGATE")
def negate(operator):
    points = dict(input1_zp=constant("int16", 0), output_zp=constant("int16", 0))
    yield (case := Case(operator, dict(input=tensor("int16", 2), **points, output=tensor("int16", 2))))
    yield from zero_points(case, input1_zp="in_out_t", output_zp="in_out_t")
    yield from zero_points(case.retyped(int16="fp16"), input1_zp="in_out_t")
    yield case.changed(INPUTS, "input1_zp has shape [2], not [1]", input1_zp=constant("int16", 0, 0))


@operators("TABLE")
def table(operator):
    entries = constant("int8", *[0] * 256)
    yield (case := Case(operator, dict(input=tensor("int8", 2), table=entries, output=tensor("int8", 2))))
    short = case.valid(table=constant("int8", *[0] * 255))
    wide = case.retyped(int8="int16").valid(output=tensor("int32", 2))
    for wrong, facts in [
        (short, "255 entries, but int8 needs 256"),
        (wide, "256 entries, but int16 needs 513"),
    ]:
        yield wrong.require("length(table) == TABLE_SIZE", facts).though_reference("makes it an ERROR_IF")


def broadcasts(case, first, second, formula="broadcast_shape(shape1, shape2)"):
    yield case
    yield case.error_if("rank(shape1) != rank(shape2)", "[2, 1] with [3]", **case.shaped(second, 3))
    yield case.error_if("shape2[i] != 1 && shape2[i] != shape[i]", **case.shaped(first, 2, 2))
    yield case.error_if(f"shape != {formula}", "broadcast to [2, 3]", **case.output(2, 1))


def pair(operator, type, result=None, **more):
    inputs = dict(input1=tensor(type, 2, 1), input2=tensor(type, 1, 3))
    return Case(operator, dict(**inputs, **more, output=tensor(result or type, 2, 3)))


@operators("ADD SUB MAXIMUM MINIMUM", "int32")
@operators("BITWISE_AND BITWISE_OR BITWISE_XOR", "int16")
@operators("LOGICAL_AND LOGICAL_OR LOGICAL_XOR", "bool")
def binary(operator, type):
    yield from broadcasts(case := pair(operator, type), "input1", "input2")
    yield case.retyped(int32="int8", int16="fp32", bool="int8").changed(TYPES)


@operators("EQUAL GREATER GREATER_EQUAL")
def comparison(operator):
    yield from broadcasts(case := pair(operator, "int32", "bool"), "input1", "input2")
    yield case.changed(OUTPUTS, "has type int32, not bool", output=tensor("int32", 2, 3))


@operators("ARITHMETIC_RIGHT_SHIFT LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT")
def shift(operator):
    case = pair(operator, "int8", round=True if operator.startswith("ARITHMETIC") else None)
    yield from broadcasts(case, "input1", "input2")
    for type, most, count in [("int8", 7, 8), ("int16", 15, 16), ("int32", 31, 32), ("int32", 31, -1)]:
        counts = constant(type, [0, most, count])
        yield case.retyped(int8=type).require(
            f"0 <= value2 && value2 <= {most}", f"by {count}", input2=counts
        )


@operators("INTDIV")
def division(operator):
    yield from broadcasts(case := pair(operator, "int32"), "input1", "input2")
    yield case.require("value2 != 0", input2=constant("int32", [1, -1, 0]))


@operators("POW")
def power(operator):
    yield from broadcasts(case := pair(operator, "fp32"), "input1", "input2")
    yield case.require("value1 >= 0", "holds -2", input1=constant("fp32", [1], [-2]))
    yield case.require("is_finite(value1) && is_finite(value2)", input2=constant("fp32", [1, -1, math.inf]))


@operators("MUL")
def multiply(operator):
    yield from broadcasts(case := pair(operator, "int32", shift=constant("int8", 63)), "input1", "input2")
    yield case.require("0 <= shift && shift <= 63", "is 64", shift=constant("int8", 64))
    yield case.require("0 <= shift && shift <= 63", "is -1", shift=constant("int8", -1)).though_reference(
        "runs"
    )
    narrow = pair(operator, "int16", "int32", shift=constant("int8", 1))
    yield narrow.require("in_t == i32_t || shift == 0").though_reference("runs")


@operators("SELECT")
def select(operator):
    inputs = dict(input1=tensor("bool", 1, 1), input2=tensor("int8", 2, 1), input3=tensor("int8", 1, 3))
    case = Case(operator, dict(**inputs, output=tensor("int8", 2, 3)))
    yield from broadcasts(
        case, "input2", "input3", "broadcast_shape(broadcast_shape(shape1, shape2), shape3)"
    )
    numeric = case.changed(INPUTS, "input1 has type int8, not bool", input1=tensor("int8", 1, 1))
    yield numeric.though_reference("crashes")


def rescaling(source, target, *shape, **changes):
    scale32 = changes.get("scale32", source != "int48")
    tensors = dict(
        input=tensor(source, *shape),
        multiplier=constant("int32" if scale32 else "int16", 1 << 14),
        shift=constant("int8", 20),
        input_zp=constant(source, 0),
        output_zp=constant(target, 0),
        output=tensor(target, *shape),
    )
    modes = dict(rounding_mode="SINGLE_ROUND", per_channel=False, input_unsigned=False, output_unsigned=False)
    return Case("RESCALE", tensors | modes | {"scale32": scale32} | changes)


@operators("RESCALE")
def rescale(operator):
    yield (case := rescaling("int16", "int16", 2, 3))
    for side in ("in", "out"):
        point, unsigned = f"{side}put_zp", f"{side}put_unsigned"
        signed = f"{side}_t != i8_t && ({side}_t != i16_t || !{unsigned}) && {point} != 0"
        yield case.error_if(signed, "is -32768", **{point: constant("int16", -32768)})
        yield rescaling("int32", "int32", 2).error_if(signed, **{point: constant("int32", 1)})
        middle = f"{side}_t == i16_t && {unsigned} && {point} != 0 && {point} != 32768"
        yield case.valid(**{point: constant("int16", -32768), unsigned: True})
        yield case.error_if(middle, "is 65535", **{point: constant("int16", -1), unsigned: True})
    yield rescaling("int48", "int8", 2, scale32=True).error_if("scale32 && in_t == i48_t")
    narrow = rescaling("int8", "int8", 2, scale32=False)
    yield narrow.error_if("!scale32 && rounding_mode == DOUBLE_ROUND", rounding_mode="DOUBLE_ROUND")
    yield case.error_if("input_unsigned && output_unsigned", input_unsigned=True, output_unsigned=True)
    for flag in ("input_unsigned", "output_unsigned"):
        yield rescaling("int8", "int32", 2).error_if(f"out_t == i32_t && {flag}", **{flag: True})
        yield rescaling("int32", "int8", 2).error_if(f"in_t == i32_t && {flag}", **{flag: True})
        yield rescaling("int48", "int8", 2).error_if(f"in_t == i48_t && {flag}", **{flag: True})
    yield rescaling("int8", "int8").error_if("per_channel && rank(input) < 1", per_channel=True)
    yield case.changed(INPUTS, "NC must be 3, but is 1", per_channel=True)
    yield case.changed(INPUTS, "int32, but scale32 is false", scale32=False).though_reference("crashes")
    yield case.changed(ATTRIBUTES, "rounding_mode", rounding_mode="UNKNOWN")
    yield case.valid(multiplier=constant("int32", 0), shift=constant("int8", 62))
    yield case.valid(shift=constant("int8", 2))
    yield case.require("multiplier >= 0", "is -1", multiplier=constant("int32", -1))
    yield case.require("2 <= shift && shift <= 62", "is 1", shift=constant("int8", 1))
    yield case.require("2 <= shift && shift <= 62", "is 63", shift=constant("int8", 63))


def axes(case, limit):
    yield case
    for axis in (-1, 2):
        yield case.error_if(
            f"axis < 0 || axis >= {limit}", f"axis is {axis} and the input has rank 2", axis=axis
        )


@operators("ARGMAX")
def argmax(operator):
    case = Case(operator, dict(input=tensor("int8", 2, 3), output=tensor("int32", 2), axis=1))
    yield from axes(case, "rank(shape1)")
    yield case.error_if("flatten(left_shape, right_shape) != shape", "must have [2]", **case.output(2, 1))
    yield case.changed(INPUTS, "input has rank 0", **case.shaped("input"))


@operators("REDUCE_ALL REDUCE_ANY", "bool")
@operators("REDUCE_MAX REDUCE_MIN REDUCE_SUM", "int32")
@operators("REDUCE_PRODUCT", "fp32")
def reduction(operator, type):
    case = Case(operator, dict(input=tensor(type, 2, 3), output=tensor(type, 2, 1), axis=1))
    yield from axes(case, "rank(shape1)")
    yield case.error_if("shape[axis] != 1", **case.output(2, 3))
    yield case.changed(OUTPUTS, "must have [2, 1]", **case.output(2))
    yield case.changed(OUTPUTS, "must have [2, 1]", **case.output(1, 1)).though_reference("runs")


def move(operator, *shape, **more):
    return Case(operator, dict(input=tensor("int8", 2, 3), **more, output=tensor("int8", *shape)))


@operators("REVERSE")
def reverse(operator):
    yield from axes(move(operator, 2, 3, axis=1), "rank(shape)")


@operators("CONCAT")
def concat(operator):
    yield from axes(
        case := move(operator, 2, 7, other=tensor("int8", 2, 4), axis=1), "max(1,rank(shapes1[0]))"
    )
    yield case.error_if("input1 == []", input=None, other=None)
    yield case.error_if("rank(shapes1[shape_index]) != rank(shapes1[0])", **case.shaped("other", 2, 4, 1))
    yield case.error_if(
        "shapes1[shape_index][axis_index] != shapes1[0][axis_index]", **case.wider("other", 0)
    )
    yield case.error_if("axis_sum != shape[axis]", "must have [2, 7]", **case.output(2, 8))
    yield case.changed(OUTPUTS, **case.output(3, 7))


@operators("PAD")
def pad(operator):
    yield (case := move(operator, 3, 5, padding=sizes(1, 0, 0, 2), pad_const=constant("int8", 5)))
    yield case.error_if("rank(shape) != rank(shape1)", **case.output(3, 5, 1))
    yield case.error_if("padding[i * 2] < 0 || padding[(i * 2) + 1] < 0", padding=sizes(1, 0, 3, -1))
    total = "shape[i] != padding[i * 2] + shape1[i] + padding[(i * 2) + 1]"
    yield case.error_if(total, **case.output(3, 6))
    yield case.error_if(total, padding=sizes(1, 0, HUGE, HUGE), **case.output(3, 1))  # Wraps to 1.
    yield case.changed(INPUTS, "2*rank(shape1) must be 4, but is 2", padding=sizes(1, 0))


@operators("RESHAPE")
def reshape(operator):
    yield (case := move(operator, 3, 2, shape=sizes(3, 2)))
    yield case.error_if("tensor_size(shape1) != tensor_size(shape)", shape=sizes(3, 3), **case.output(3, 3))
    yield case.changed(OUTPUTS, "shape is [6, 1]", shape=sizes(6, 1))
    yield case.changed(INPUTS, "rank(shape) must be 2, but is 1", shape=sizes(6))


@operators("SLICE")
def slicing(operator):
    yield (case := move(operator, 1, 2, start=sizes(1, 1), size=sizes(1, 2)))
    for name in ("start", "size"):
        yield case.error_if(
            "rank(shape1) != length(start) || rank(shape1) != length(size)", **{name: sizes(1)}
        )
    yield case.error_if("rank(shape1) != rank(shape)", **case.output(2))
    yield case.error_if("start[index] < 0", start=sizes(1, -1))
    yield case.error_if("size[index] <= 0", size=sizes(1, 0))
    yield case.error_if("start[index] + size[index] > shape1[index]", start=sizes(1, 2))
    yield case.error_if("start[index] + size[index] > shape1[index]", start=sizes(1, HUGE))
    yield case.error_if("shape[index] != size[index]", **case.output(1, 1))


@operators("TILE")
def tile(operator):
    yield (case := move(operator, 4, 3, multiples=sizes(2, 1)))
    yield case.error_if("rank(shape1) != rank(shape)", **case.output(12))
    product = "shape1[i] * multiples[i] != shape[i]"
    yield case.error_if(product, multiples=sizes(2, 2))
    yield case.error_if(product, multiples=sizes(2 - 2**63, 1)).though_reference("wraps to 4 and runs")
    yield case.changed(INPUTS, "rank(shape1) must be 2, but is 1", multiples=sizes(2))


@operators("TRANSPOSE")
def transpose(operator):
    yield (case := move(operator, 3, 2, perms=[1, 0]))
    yield case.error_if("rank(shape1) != rank(shape)", **case.output(3, 2, 1))
    yield case.error_if("tensor_size(shape1) != tensor_size(shape)", **case.output(3, 3))
    yield case.error_if("index >= rank(shape1)", "perms is [2, 0]", perms=[2, 0])
    yield case.error_if("index < 0", perms=[-1, 0])
    yield case.error_if("indexes_used[index] == true", perms=[1, 1])
    yield case.error_if("shape1[perms[i]] != shape[i]", perms=[0, 1])
    yield case.changed(ATTRIBUTES, "perms is [0]", perms=[0])


@operators("GATHER SCATTER")
def indexing(operator):
    rows, picked = tensor("int8", 2, 3, 4), tensor("int8", 2, 2, 4)
    rest = dict(output=picked) if operator == "GATHER" else dict(input=picked, output=rows)
    yield (case := Case(operator, dict(values=rows, indices=constant("int32", [0, 2], [2, 1]), **rest)))
    yield case.changed(OUTPUTS, "C is 4 in the shape of values", **case.wider("output", 2))
    yield case.changed(INPUTS, "N is 2 in the shape of values", indices=constant("int32", [0, 2]))
    for index in (-1, 3):
        yield case.require("0 <= k && k < K", f"is {index}", indices=constant("int32", [0, 2], [2, index]))
    if operator == "SCATTER":
        once = "output_modified[n,k,c] == false"
        yield case.require(once, "the index 1 is repeated", indices=constant("int32", [0, 2], [1, 1]))
        yield case.require(once, "must repeat", indices=tensor("int32", 2, 4), input=tensor("int8", 2, 4, 4))


@operators("MATMUL")
def matmul(operator):
    points = dict(A_zp=constant("int16", 0), B_zp=constant("int16", 0))
    factors = dict(A=tensor("int16", 1, 2, 3), B=tensor("int16", 1, 3, 4))
    yield (case := Case(operator, dict(**factors, **points, output=tensor("int48", 1, 2, 4))))
    for name in points:
        yield case.error_if("in_t != i8_t && (A_zp != 0 || B_zp != 0)", **{name: constant("int16", 1)})
    yield case.changed(INPUTS, "C is 3 in the shape of A, but 4 in that of B", **case.wider("B", 1))
    flat = case.changed(INPUTS, "must have rank 3, as [N,H,C]", **case.shaped("A", 2, 3))
    yield flat.though_reference("runs")
    yield case.changed(OUTPUTS, **case.wider("output", 2))
    yield case.retyped(int48="int32").changed(TYPES, "is int16,int32")


AXES = [("d", "D", "d0", "d1"), ("y", "H", "top", "bottom"), ("x", "W", "left", "right")]


def with_element(numbers, index, value):
    return [value if at == index else number for at, number in enumerate(numbers)]


def spatial_axes(case):
    return AXES[5 - len(case.arguments["input"].shape) :]


def each_below(case, name, value, term):
    condition = " || ".join(term.format(*axis) for axis in spatial_axes(case))
    for index in range(len(case.arguments[name])):
        numbers = with_element(case.arguments[name], index, value)
        yield case.error_if(condition, f"{name} is {numbers}", **{name: numbers})


def output_sizes(case, formula, divides=True):
    for index, axis in enumerate(spatial_axes(case), 1):
        size = case.arguments["output"].shape[index]
        yield case.error_if(formula.format(*axis), f"but must be {size}", **case.wider("output", index))
        if divides:
            yield case.error_if(formula.format(*axis), "to be a multiple of", **case.wider("input", index))


def windows(case):
    yield from each_below(case, "stride", 0, "stride_{0} < 1")
    if "pad" in case.arguments:
        yield from each_below(case, "pad", -1, "pad_{2} < 0 || pad_{3} < 0")
    # Sizes that are dynamic, or that follow from the fault, must not hide it.
    [backwards, *_] = each_below(case, "stride", -2, "stride_{0} < 1")
    for size in (-1, -3):
        sized = case.output(*[size] * len(case.arguments["output"].shape))
        yield backwards.changed(backwards.rule, **sized)
    yield case.changed(ATTRIBUTES, "stride has length 1", stride=[2])
    yield case.changed(OUTPUTS, "N is 1", **case.wider("output", 0))
    yield case.changed(OUTPUTS, **case.wider("output", -1))


@operators("AVG_POOL2D MAX_POOL2D")
def pool(operator):
    averages = operator == "AVG_POOL2D"
    points = dict(input_zp=constant("int16", 0), output_zp=constant("int16", 0), acc_type="INT32")
    tensors = dict(input=tensor("int16", 1, 5, 8, 2), output=tensor("int16", 1, 3, 3, 2))
    window = dict(kernel=[2, 3], stride=[2, 3], pad=[0, 1, 1, 0])
    yield (case := Case(operator, tensors | window | (points if averages else {})))
    yield from windows(case)
    yield from each_below(case, "kernel", 0, "kernel_{0} < 1")
    yield from output_sizes(case, "O{1} != idiv_check(I{1} + pad_{2} + pad_{3} - kernel_{0}, stride_{0}) + 1")
    for index in range(4):
        condition = "pad_{2} >= kernel_{0} || pad_{3} >= kernel_{0}".format(*AXES[1 + index // 2])
        yield case.error_if(condition, pad=with_element(window["pad"], index, window["kernel"][index // 2]))
    empty = case.require("1 <= shape[i]", kernel=[8, 3], **case.output(1, 0, 3, 2))
    yield empty.though_reference("makes it an ERROR_IF")
    if averages:
        yield from zero_points(case, input_zp="in_out_t", output_zp="in_out_t")
        yield case.changed(TYPES, "in_out_t,acc_type is int16,FP32", acc_type="FP32")


def convolution(operator, image, weight, result, **window):
    shapes = dict(input=image, weight=weight, bias=result[-1:])
    tensors = {name: tensor("fp32", *shape) for name, shape in shapes.items()}
    points = dict(input_zp=constant("fp32", 0), weight_zp=constant("fp32", 0))
    case = Case(
        operator, dict(**tensors, **points, output=tensor("fp32", *result), **window, acc_type="FP32")
    )
    yield case
    yield from windows(case)
    yield from zero_points(case, input_zp="in_t", weight_zp="weight_t")
    channels = "C*M" if operator == "DEPTHWISE_CONV2D" else "OC"
    yield case.valid(**case.shaped("bias", 1))
    yield case.error_if(f"BC != {channels} && BC != 1", **case.wider("bias", 0))
    yield case.changed(INPUTS, "C is 3 in the shape of input, but 2", **case.wider("input", -1))
    yield case.changed(TYPES, "is fp32,fp32,fp32,FP16", acc_type="FP16")


@operators("CONV2D CONV3D DEPTHWISE_CONV2D")
def filtering(operator):
    rank = 3 if operator == "CONV3D" else 2
    image, kernel, result = [3, 7, 9][-rank:], [1, 2, 3][-rank:], [2, 3, 3][-rank:]
    window = dict(pad=[0, 0, 0, 1, 2, 0][-2 * rank :], stride=[2, 2, 3][-rank:], dilation=[1, 3, 2][-rank:])
    weight = [*kernel, 2, 2] if operator == "DEPTHWISE_CONV2D" else [4, *kernel, 2]
    case, *broken = convolution(operator, [1, *image, 2], weight, [1, *result, 4], **window)
    yield from (case, *broken)
    yield from each_below(case, "dilation", 0, "dilation_{0} < 1")
    formula = "O{1} != idiv_check(I{1} - 1 + pad_{2} + pad_{3} - (K{1} - 1) * dilation_{0}, stride_{0}) + 1"
    yield from output_sizes(case, formula)
    yield case.error_if(formula.format(*AXES[2]), dilation=with_element(window["dilation"], rank - 1, MOST))


@operators("TRANSPOSE_CONV2D")
def transposed(operator):
    window = dict(out_pad=[-1, 0, 1, -2], stride=[2, 3])
    case, *broken = convolution(operator, [1, 3, 2, 2], [4, 2, 3, 2], [1, 5, 5, 4], **window)
    yield from (case, *broken)
    yield from output_sizes(case, "O{1} != (I{1} - 1) * stride_{0} + out_pad_{2} + out_pad_{3} + K{1}", False)
    for index in range(4):
        condition = "out_pad_{2} <= -K{1} || out_pad_{3} <= -K{1}".format(*AXES[1 + index // 2])
        yield case.error_if(condition, out_pad=with_element(window["out_pad"], index, -2 - index // 2))


@operators("RESIZE")
def resize(operator):
    scale = [4, 3, 5, 2]
    tensors = dict(
        input=tensor("int8", 1, 4, 3, 1), scale=sizes(*scale), offset=sizes(-1, 1), border=sizes(2, 1)
    )
    yield (case := Case(operator, dict(**tensors, output=tensor("int32", 1, 6, 6, 1), mode="BILINEAR")))
    yield from output_sizes(
        case, "O{1} != idiv_check((I{1} - 1) * scale_{0}_n - offset_{0} + border_{0}, scale_{0}_d) + 1"
    )
    yield case.error_if("max(OH,OW,IH,IW) >= 16384", **case.shaped("input", 1, 4, 16384, 1))
    yield case.error_if("max(OH,OW,IH,IW) >= 16384", **case.output(1, 16384, 6, 1))
    for condition, changes in {
        "scale_y_n <= 0 || scale_y_d <= 0 || scale_x_n <= 0 || scale_x_d <= 0": dict.fromkeys(range(4), 0),
        "scale_y_n > (1 << 11) || scale_x_n > (1 << 11)": {0: 2049, 2: 2049},
        "scale_y_d >= 16 * scale_y_n || scale_x_d >= 16 * scale_x_n": {1: 64, 3: 80},
    }.items():
        for index, value in changes.items():
            yield case.error_if(condition, scale=sizes(*with_element(scale, index, value)))
    for index, (axis, unit) in enumerate([("y", 4), ("x", 5)]):
        for offset in (-unit - 1, 16 * unit):
            condition = f"offset_{axis} < -scale_{axis}_n || offset_{axis} >= 16 * scale_{axis}_n"
            yield case.error_if(condition, offset=sizes(*with_element([0, 0], index, offset)))
        for border in (-16 * unit - 1, unit):
            condition = f"border_{axis} < -16 * scale_{axis}_n || border_{axis} >= scale_{axis}_n"
            yield case.error_if(condition, border=sizes(*with_element([0, 0], index, border)))
    yield case.valid(offset=sizes(-4, 2), border=sizes(-1, 2))
    yield case.valid(offset=sizes(-1, -5), border=sizes(2, -5))
    yield case.valid(
        scale=sizes(2048, 2048, 1, 15), offset=sizes(0, 2), border=sizes(0, 0), **case.output(1, 4, 1, 1)
    )
    yield case.changed(TYPES, "is int8,int32,NEAREST", mode="NEAREST")
    yield case.changed(INPUTS, "offset has shape [1], not [2]", offset=sizes(0))
