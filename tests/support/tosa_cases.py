"""A seeded TOSA graph under construction: its random shapes and values, and the means to keep it defined."""

import copy
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tosa_reference import VALID
from tosa_writer import DTYPES, Graph

BITS = {"int4": 4, "int8": 8, "int16": 16, "int32": 32, "int48": 48}
INTEGERS = "int8 int16 int32"
FLOATS = "fp16 fp32"
ANY_RANK = range(7)
WITH_AN_AXIS = range(1, 7)

# Around the lanes of a vector, and the sides of a matrix tile, on both machines.
BOUNDARY_SIZES = [edge + step for edge in (4, 8, 16, 32, 64, 128, 256) for step in (-1, 0, 1)]
USUAL_ELEMENTS = 3_000
MANY_ELEMENTS = 150_000  # More than tiny's TCM holds.


@dataclass
class Recipe:
    """`build(case, x, *further_types)` adds to the graph, and gives the result."""

    build: Callable
    signatures: list  # Tuples of types; the first is that of x.
    ranks: range  # Of x.
    graphs: int  # For each signature.


RECIPES = {}


def recipe(names, signatures, ranks=ANY_RANK, graphs=14):
    """Registers a builder, which takes an operator's name first. A signature reads "int8,int32"."""

    def register(build):
        for name in names.split():
            types = [tuple(signature.split(",")) for signature in signatures.split()]
            RECIPES[name] = Recipe(partial(build, name), types, ranks, graphs)
        return build

    return register


class NotDefinedError(Exception):
    """The reference model gave no result. Its argument is the Verdict."""


def defined_outputs(graph, path, *options):
    verdict = graph.run_reference(path, *options)
    if verdict.status != VALID:
        raise NotDefinedError(verdict)
    return verdict.outputs


def is_float(type):
    return type in FLOATS.split()


def limits(type):
    """The specification leaves out int4's -8."""
    high = 2 ** (BITS[type] - 1) - 1
    return -high - (type != "int4"), high


class Case(Graph):
    def __init__(self, folder, name):
        super().__init__()
        self.folder = folder
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.elements = MANY_ELEMENTS if self.chance(0.04) else USUAL_ELEMENTS
        self.has_special_floats = self.chance(0.4)
        self.has_whole_floats = False

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def between(self, low, high):
        return int(self.random.integers(low, high, endpoint=True))

    def choice(self, options):
        return options[self.between(0, len(options) - 1)]

    def size(self, most):
        fitting = [size for size in BOUNDARY_SIZES if size <= most]
        return self.choice(fitting) if fitting and self.chance(0.6) else self.between(1, min(max(most, 1), 6))

    def sizes(self, rank):
        """The last axis most often has the first pick of the elements."""
        axes = list(self.random.permutation(rank))
        if self.chance(0.5):
            axes.sort(key=lambda axis: axis != rank - 1)
        shape = [1] * rank
        for done, axis in enumerate(axes, 1):
            shape[axis] = self.size(self.elements // math.prod(shape) // 2 ** (rank - done))
        if rank > 0 and self.elements == MANY_ELEMENTS:
            axis = self.choice(axes)
            shape[axis] = min(shape[axis] * max(self.elements // math.prod(shape), 1), 8_000)
        return shape

    def broadcast_of(self, shape):
        """A shape that broadcasts with this one, either way."""
        if self.chance(0.35):
            return list(shape)
        shrinks = self.choice([0.3, 0.6, 1])
        grows = 0.5 if math.prod(shape) <= USUAL_ELEMENTS else 0
        return [
            self.between(2, 4) if size == 1 and self.chance(grows) else 1 if self.chance(shrinks) else size
            for size in shape
        ]

    def sprinkled(self, values, extremes, share=0.15):
        chosen = self.random.random(np.shape(values)) < share
        return np.where(chosen, self.random.choice(extremes, np.shape(values)), values)

    def integers(self, shape, low, high):
        """Uniform, or of every order of magnitude; both ends and the values around zero are frequent."""
        values = self.random.integers(low, high, shape, endpoint=True)
        if self.chance(0.4):
            values = np.clip(
                values >> self.random.integers(0, max(-low, high, 1).bit_length(), shape), low, high
            )
        return self.sprinkled(values, np.clip([low, low + 1, -1, 0, 1, high - 1, high], low, high))

    def floats(self, shape, type):
        if self.has_whole_floats:
            return self.random.integers(-2, 2, shape, endpoint=True)
        spread = self.choice([0, 3, 12 if type == "fp16" else 40])
        values = self.random.uniform(-4, 4, shape) * 2.0 ** self.random.integers(-spread, spread + 1, shape)
        values = self.sprinkled(values, [0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5], 0.05)
        if not self.has_special_floats:
            return values
        about = np.finfo(DTYPES[type])
        positive = np.array([0, np.inf, np.nan, about.max, about.tiny, about.smallest_subnormal], np.float64)
        return self.sprinkled(values, [*positive, *-positive], self.choice([0.003, 0.05, 0.5]))

    def array(self, shape, type):
        if type == "bool":
            return self.random.random(shape) < self.choice([0.03, 0.5, 0.5, 0.97])
        if is_float(type):
            return np.asarray(self.floats(shape, type), DTYPES[type])
        return self.integers(shape, *limits(type))

    def operand(self, data, type, constant=0.5):
        return (self.constant if self.chance(constant) else self.input)(data, type)

    def partner(self, x, type=None):
        """A new operand that broadcasts with x."""
        type = type or x.type
        return self.operand(self.array(self.broadcast_of(x.shape), type), type)

    def zero_point(self, type):
        is_free = type == "int8" and self.chance(0.8)
        return self.constant(self.integers([1], *limits(type)) if is_free else [0], type)

    def nan_mode(self):
        return self.choice(["PROPAGATE", "IGNORE"])

    def values(self, x):
        """What x holds, widened. For an operator's result, the reference model says."""
        data = x.data
        if data is None:
            so_far = copy.copy(self)
            so_far.outputs = self.loose_ends() + ([x] if self.is_read(x) else [])
            data = defined_outputs(so_far, self.folder / "so_far.tosa")[x.name]
        return data.astype(np.float64 if is_float(x.type) else np.int64)

    def peak(self, x):
        return int(np.abs(self.values(x)).max())

    def confined(self, x, low, high):
        """Within these bounds: a new operand is changed, and an int32 in use is clipped by operators."""
        if x.data is not None and not self.is_read(x):
            x.data = np.asarray(np.clip(self.values(x), low, high), x.data.dtype)
            return x
        values = self.values(x)
        for operator, bound, is_passed in ("MAXIMUM", low, values < low), ("MINIMUM", high, values > high):
            if is_passed.any():
                limit = self.constant(np.full([1] * len(x.shape), bound), x.type)
                x = self.add(operator, [x, limit], x.shape, x.type)
        return x

    def elementwise(self, operator, operands, type=None, parameters=(), **attributes):
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        return self.add(operator, [*operands, *parameters], shape, type or operands[-1].type, **attributes)

    def apply(self, name, x, *further_types):
        return RECIPES[name].build(self, x, *further_types)
