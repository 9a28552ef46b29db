"""Recipes for TOSA's products, pools, reductions and RESIZE."""

import math

import numpy as np

from tosa_cases import FLOATS, INTEGERS, MANY_ELEMENTS, WITH_AN_AXIS, is_float, limits, recipe

# Input, weight and accumulator.
CONVOLUTIONS = "int8,int8,int32 int8,int4,int32 int16,int8,int48 fp16,fp16,fp16 fp16,fp16,fp32 fp32,fp32,fp32"
MOST_PRODUCTS = 3_000_000  # Keeps a graph quick.
IMAGE = range(4, 5)


def window_along(case, size, is_pool):
    """Kernel, stride, dilation, both pads and the result's size. TOSA wants the stride to divide exactly."""
    while True:
        kernel = (
            size if is_pool and size < 70 and case.chance(0.15) else case.choice([1, 1, 2, 3, 3, 3, 4, 5, 7])
        )
        stride = case.choice([1, 1, 1, 2, 2, 3])
        dilation = 1 if is_pool else case.choice([1, 1, 1, 2, 3])
        reach = (kernel - 1) * dilation + 1
        most = min(kernel - 1 if is_pool else reach, 4)
        before, after = case.choice(
            [(0, 0), (most // 2, most // 2), (case.between(0, most), case.between(0, most))]
        )
        span = size + before + after - reach
        if span >= 0 and span % stride == 0:
            return kernel, stride, dilation, (before, after), span // stride + 1


def window_over(case, x, is_pool=False):
    kernel, stride, dilation, pads, sizes = zip(
        *(window_along(case, size, is_pool) for size in x.shape[1:-1]), strict=True
    )
    attributes = {"stride": stride, "pad": [side for pair in pads for side in pair]}
    return kernel, sizes, attributes | ({"kernel": kernel} if is_pool else {"dilation": dilation})


def convolution(operator, case, x, weight_type, accumulator, weight_shape, shape, attributes):
    type = x.type if is_float(x.type) else accumulator
    weights = case.operand(case.array(weight_shape, weight_type), weight_type, constant=0.7)
    bias_shape = [1 if case.chance(0.15) else shape[-1]]
    if is_float(type):
        bias = case.array(bias_shape, type)
        # Whether padding multiplies an infinite weight is left to the implementation.
        weights.data = np.nan_to_num(weights.data, posinf=1, neginf=-1)
        attributes = attributes | {"local_bound": case.chance(0.5)}
    else:
        product = 255 * (255 if x.type == "int8" else 32768)
        room = limits(type)[1] - product * (math.prod(weight_shape) // shape[-1])
        most = room if case.chance(0.2) else min(room, product)
        bias = case.integers(bias_shape, -most, most)
    operands = [x, weights, case.operand(bias, type, constant=0.7)]
    operands += [case.zero_point(x.type), case.zero_point(weight_type)]
    return case.add(operator, operands, shape, type, acc_type=accumulator.upper(), **attributes)


def channels_for(case, positions, depth):
    """As many results at each position as keep the graph quick."""
    return case.size(min(MOST_PRODUCTS // (positions * depth), 4 * case.elements // positions))


@recipe("CONV2D", CONVOLUTIONS, IMAGE, graphs=30)
@recipe("CONV3D", CONVOLUTIONS, range(5, 6))
def dense_convolution(operator, case, x, weight_type, accumulator):
    kernel, sizes, attributes = window_over(case, x)
    while math.prod(kernel) * x.shape[-1] > 30_000:  # The sum must fit int32.
        kernel, sizes, attributes = window_over(case, x)
    channels = channels_for(case, x.shape[0] * math.prod(sizes), math.prod(kernel) * x.shape[-1])
    shapes = [channels, *kernel, x.shape[-1]], [x.shape[0], *sizes, channels]
    return convolution(operator, case, x, weight_type, accumulator, *shapes, attributes)


@recipe("DEPTHWISE_CONV2D", CONVOLUTIONS, IMAGE, graphs=20)
def depthwise_convolution(operator, case, x, weight_type, accumulator):
    kernel, sizes, attributes = window_over(case, x)
    multiplier = 1 if case.elements == MANY_ELEMENTS else case.choice([1, 1, 1, 2, 3, 8])
    shapes = [*kernel, x.shape[-1], multiplier], [x.shape[0], *sizes, x.shape[-1] * multiplier]
    return convolution(operator, case, x, weight_type, accumulator, *shapes, attributes)


def transposed_window_along(case, size, most):
    while True:
        kernel, stride = case.between(1, most + 1), case.between(1, most)
        pads = [0 if case.chance(0.4) else case.between(1 - kernel, 2) for _ in range(2)]
        result = (size - 1) * stride + kernel + sum(pads)
        if result > 0:
            return kernel, stride, pads, result


@recipe("TRANSPOSE_CONV2D", CONVOLUTIONS, IMAGE, graphs=20)
def transposed_convolution(operator, case, x, weight_type, accumulator):
    most = 1 if case.elements == MANY_ELEMENTS else 3
    kernel, stride, pads, sizes = zip(
        *(transposed_window_along(case, size, most) for size in x.shape[1:3]), strict=True
    )
    channels = channels_for(case, x.shape[0] * math.prod(sizes), math.prod(kernel) * x.shape[-1])
    shapes = [channels, *kernel, x.shape[-1]], [x.shape[0], *sizes, channels]
    attributes = {"stride": stride, "out_pad": pads[0] + pads[1]}
    return convolution(operator, case, x, weight_type, accumulator, *shapes, attributes)


@recipe("MATMUL", "int8,int32 int16,int48 fp16,fp16 fp16,fp32 fp32,fp32", range(3, 4), graphs=30)
def matrix_product(operator, case, x, type):
    batch, rows, depth = x.shape
    columns = channels_for(case, batch * rows, depth)
    y = case.operand(case.array([batch, depth, columns], x.type), x.type)
    operands = [x, y, case.zero_point(x.type), case.zero_point(x.type)]
    return case.add(operator, operands, [batch, rows, columns], type)


@recipe("AVG_POOL2D", "int8,int32 int16,int32 fp16,fp16 fp16,fp32 fp32,fp32", IMAGE, graphs=30)
def average_pool(operator, case, x, accumulator):
    _, sizes, attributes = window_over(case, x, is_pool=True)
    operands = [x, case.zero_point(x.type), case.zero_point(x.type)]
    shape = [x.shape[0], *sizes, x.shape[-1]]
    return case.add(operator, operands, shape, x.type, acc_type=accumulator.upper(), **attributes)


@recipe("MAX_POOL2D", f"int8 int16 {FLOATS}", IMAGE, graphs=20)
def max_pool(operator, case, x):
    _, sizes, attributes = window_over(case, x, is_pool=True)
    shape = [x.shape[0], *sizes, x.shape[-1]]
    return case.add(operator, [x], shape, x.type, nan_mode=case.nan_mode(), **attributes)


@recipe("REDUCE_ALL REDUCE_ANY", "bool", WITH_AN_AXIS, graphs=18)
@recipe("REDUCE_MAX REDUCE_MIN", f"{INTEGERS} {FLOATS}", WITH_AN_AXIS, graphs=12)
@recipe("REDUCE_PRODUCT", FLOATS, WITH_AN_AXIS, graphs=12)
@recipe("REDUCE_SUM", f"int32 {FLOATS}", WITH_AN_AXIS, graphs=24)
def reduce(operator, case, x):
    axis = case.between(0, len(x.shape) - 1)
    attributes = {"nan_mode": case.nan_mode()} if operator in ("REDUCE_MAX", "REDUCE_MIN") else {}
    if operator == "REDUCE_SUM" and x.type == "int32":
        most = limits("int32")[1] // x.shape[axis]
        x = case.confined(x, -most, most)
    if operator == "REDUCE_PRODUCT":  # No partial product may overflow, in any order.
        sizes = 2.0 ** (case.random.uniform(-12, 12, x.shape) / x.shape[axis])
        x.data = np.where(np.isfinite(x.data) & (x.data != 0), np.copysign(sizes, x.data), x.data).astype(
            x.data.dtype
        )
    shape = [1 if index == axis else size for index, size in enumerate(x.shape)]
    return case.add(operator, [x], shape, x.type, axis=axis, **attributes)


@recipe("ARGMAX", f"int8 int16 {FLOATS}", WITH_AN_AXIS, graphs=18)
def argmax(operator, case, x):
    axis = case.between(0, len(x.shape) - 1)
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return case.add(operator, [x], shape, "int32", axis=axis, nan_mode=case.nan_mode())


def resampling_along(case, size, most_growth):
    """The scale's numerator and denominator, the offset, the border and the result's size."""
    while True:
        numerator = case.choice([1, 2, 2, 3, 4, 4, 8, case.between(1, 64), case.between(1, 2048), 2048])
        denominator = case.between(-(-numerator // most_growth), numerator * case.choice([1, 1, 3]))
        offset = case.choice([0, (denominator - numerator) // 2, case.between(-numerator, 2 * numerator)])
        span = (size - 1) * numerator - offset
        steps = (span + case.between(-numerator, numerator - 1)) // denominator
        border = steps * denominator - span
        if 0 <= steps < 16383 and -16 * numerator <= border and offset < size * numerator:
            return numerator, denominator, offset, border, steps + 1


@recipe("RESIZE", "int8,int8 int8,int32 int16,int16 int16,int48 fp16,fp16 fp32,fp32", IMAGE, graphs=20)
def resize(operator, case, x, type):
    most_growth = 1 if case.elements == MANY_ELEMENTS else 4
    down, across = (resampling_along(case, size, most_growth) for size in x.shape[1:3])
    parameters = [[*down[:2], *across[:2]], [down[2], across[2]], [down[3], across[3]]]
    is_bilinear = case.chance(0.6) if is_float(type) else type != x.type
    shape = [x.shape[0], down[4], across[4], x.shape[3]]
    mode = "BILINEAR" if is_bilinear else "NEAREST"
    return case.add(operator, [x, *map(case.shape, parameters)], shape, type, mode=mode)
