"""Recipes for the TOSA operators that only move elements."""

import math

import numpy as np

from tosa_cases import FLOATS, INTEGERS, USUAL_ELEMENTS, WITH_AN_AXIS, recipe

MOVABLE = f"bool {INTEGERS} {FLOATS}"


def with_size(shape, axis, size):
    return [*shape[:axis], size, *shape[axis + 1 :]]


@recipe("CONCAT", MOVABLE, WITH_AN_AXIS, graphs=12)
def concatenate(operator, case, x):
    axis = case.between(0, len(x.shape) - 1)
    parts = [x]
    for _ in range(case.choice([0, 1, 1, 1, 2, 4])):
        shape = with_size(x.shape, axis, case.size(x.shape[axis] + 2))
        part = x if case.chance(0.15) else case.operand(case.array(shape, x.type), x.type)
        parts.insert(case.between(0, len(parts)), part)
    shape = with_size(x.shape, axis, sum(part.shape[axis] for part in parts))
    return case.add(operator, parts, shape, x.type, axis=axis)


@recipe("PAD", MOVABLE, WITH_AN_AXIS, graphs=12)
def pad(operator, case, x):
    share = min(0.7, 2 / len(x.shape))
    pads = np.array([[case.between(1, 3) * case.chance(share) for _ in range(2)] for _ in x.shape])
    operands = [x, case.shape(pads.ravel()), case.constant(case.array([1], x.type), x.type)]
    return case.add(operator, operands, x.shape + pads.sum(1), x.type)


def factored(case, count, rank):
    shape = [1] * rank
    factor = 2
    while count > 1:
        if count % factor == 0:
            shape[case.between(0, rank - 1)] *= factor
            count //= factor
        else:
            factor += 1
    return shape


def reshaped(case, x, rank):
    shape = factored(case, math.prod(x.shape), rank)
    return case.add("RESHAPE", [x, case.shape(shape)], shape, x.type)


@recipe("RESHAPE", MOVABLE, graphs=7)
def reshape(_, case, x):
    return reshaped(case, x, case.between(0 if math.prod(x.shape) == 1 else 1, 6))


@recipe("REVERSE", MOVABLE, WITH_AN_AXIS, graphs=6)
def reverse(operator, case, x):
    return case.add(operator, [x], x.shape, x.type, axis=case.between(0, len(x.shape) - 1))


@recipe("SLICE", MOVABLE, WITH_AN_AXIS, graphs=6)
def cut(operator, case, x):
    shape = [size if case.chance(0.4) else case.between(1, size) for size in x.shape]
    start = [case.between(0, whole - size) for whole, size in zip(x.shape, shape, strict=True)]
    return case.add(operator, [x, case.shape(start), case.shape(shape)], shape, x.type)


@recipe("TILE", MOVABLE, WITH_AN_AXIS, graphs=6)
def tile(operator, case, x):
    multiples = np.ones(len(x.shape), int)
    for _ in range(case.between(1, 3 if math.prod(x.shape) <= USUAL_ELEMENTS else 1)):
        multiples[case.between(0, len(x.shape) - 1)] = case.between(2, 3)
    return case.add(operator, [x, case.shape(multiples)], multiples * x.shape, x.type)


@recipe("TRANSPOSE", MOVABLE, WITH_AN_AXIS, graphs=12)
def transpose(operator, case, x):
    order = case.random.permutation(len(x.shape)).tolist()
    return case.add(operator, [x], [x.shape[axis] for axis in order], x.type, perms=order)


@recipe("GATHER", f"{INTEGERS} {FLOATS}", range(3, 4), graphs=10)
def gather(operator, case, x):
    batch, rows, channels = x.shape
    count = case.size(4 * case.elements // (batch * channels))
    indices = case.operand(case.integers([batch, count], 0, rows - 1), "int32")
    return case.add(operator, [x, indices], [batch, count, channels], x.type)


@recipe("SCATTER", f"{INTEGERS} {FLOATS}", range(3, 4), graphs=10)
def scatter(operator, case, x):
    batch, rows, channels = x.shape
    count = rows if case.chance(0.2) else case.between(1, rows)
    indices = case.operand([case.random.permutation(rows)[:count] for _ in range(batch)], "int32")
    updates = case.operand(case.array([batch, count, channels], x.type), x.type)
    return case.add(operator, [x, indices, updates], x.shape, x.type)
