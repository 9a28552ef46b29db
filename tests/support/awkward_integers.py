"""Seeded ONNX graphs of integers with awkward values, whose outputs must equal ONNX Runtime's.

    python tests/support/awkward_integers.py FIRST_SEED COUNT

ONNX Runtime computes reductions, powers and `fmod` in doubles, and leaves some divisions and casts undefined.
The graphs therefore bound the operands of those, with further nodes, to where it is exact.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from onnx import helper

from onnx_models import Net, both_outputs, runtime_outputs

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
EVERY = SIGNED + UNSIGNED
WIDE = ["int32", "uint32", "int64", "uint64"]
REDUCED = ["int32", "int64"]
EDGES = [0, 2**7, 2**8, 2**15, 2**16, 2**24, 2**31, 2**32, 2**53, 2**62, 2**63, 2**64]
SHAPES = [(1, 1), (3, 5), (2, 32), (7, 33), (40, 3), (1, 200), (70, 40), (2, 5000), (1, 70000)]
SHAPE_SHARES = np.array([1, 5, 4, 4, 3, 3, 2, 1, 0.3])


def wrapped(values, dtype):
    """Python's integers, as this type holds their low bits."""
    low_bits = np.array([value % 2**64 for value in np.ravel(np.array(values, object))], np.uint64)
    return low_bits.astype(dtype).reshape(np.shape(values))


def awkward_values(random, shape, dtype, kind=None):
    bits = 8 * np.dtype(dtype).itemsize
    noise = random.integers(0, 2**64, shape, np.uint64)
    match kind or random.choice(["edges", "sizes", "noise", "ids", "pixels", "mask"]):
        case "edges":
            edges = [sign * edge for edge in EDGES if edge <= 2**bits for sign in (1, -1)]
            steps = random.integers(-2, 3, shape).astype(np.uint64)
            values = np.add(random.choice(wrapped(edges, np.uint64), shape), steps)
        case "sizes":
            values = noise.astype(dtype) >> random.integers(0, bits, shape).astype(dtype)
        case "ids":
            values = (noise >> np.uint64(64 - bits + 2)) | np.uint64(2 ** (bits - 2))
        case "pixels":
            values = noise % np.uint64(4096)
        case "mask":
            values = noise % np.uint64(2)
        case _:
            values = noise
    return np.asarray(values).astype(dtype)


class Drawing:
    """Runs each node as it is added, so that the next can be made to suit its values."""

    def __init__(self, seed, folder):
        self.net = Net(seed=seed)
        self.random = self.net.random
        self.folder = folder
        self.values = {}
        self.results = []

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def leaf(self, array, is_input):
        name = self.net.input(array) if is_input else self.net.name_of(array)
        self.values[name] = array
        return name

    def fresh(self, shape, dtype):
        return self.leaf(awkward_values(self.random, shape, dtype), self.random.random() < 0.6)

    def number(self, value, like):
        return self.leaf(np.array(value, self.values[like].dtype), False)

    def node(self, operator, *arguments, **attributes):
        alone = Net()
        own = [alone.input(self.values[one]) if isinstance(one, str) else one for one in arguments]
        path = alone.save(self.folder, alone(operator, *own, **attributes))
        name = self.net(operator, *arguments, **attributes)
        (self.values[name],) = runtime_outputs(path, alone.inputs)
        return name

    def cast(self, x, dtype):
        return self.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def among(self, x, types):
        return x if self.values[x].dtype.name in types else self.cast(x, self.pick(types))

    def partner(self, x):
        """An earlier result or a new tensor, which has the type of x and broadcasts to it."""
        shape, dtype = self.values[x].shape, self.values[x].dtype
        others = [name for name in self.results if name != x and self.values[name].dtype.kind != "f"]
        earlier = [name for name in others if self.values[name].shape == shape]
        if earlier and self.random.random() < 0.4:
            return self.among(self.pick(earlier), [dtype.name])
        return self.fresh(self.pick([shape, shape, shape[1:], (shape[0], 1), ()]), dtype)

    def bounded(self, x, most):
        """With no value larger in size than this."""
        values = self.values[x]
        if max(-int(values.min()), int(values.max())) <= most:
            return x
        if self.random.random() < 0.5 or values.itemsize == 2:  # ONNX Runtime has no Clip of 16 bits.
            return self.node("Mod", x, self.number(most, x))
        return self.node("Clip", x, self.number(-most * (values.dtype.kind == "i"), x), self.number(most, x))

    def exact_in(self, x):
        return min(2**53, int(np.iinfo(self.values[x].dtype).max))

    def arithmetic(self, x):
        operator = self.pick(["Add", "Sub", "Mul", "Mul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"])
        return self.node(operator, *self.random.permutation([x, self.partner(x)]).tolist())

    def division(self, x):
        divisor = self.partner(x)
        for undefined in [0, -1][: 2 if self.values[x].dtype.kind == "i" else 1]:
            if (self.values[divisor] == undefined).any():
                is_undefined = self.node("Equal", divisor, self.number(undefined, x))
                divisor = self.choose(is_undefined, self.number(7, x), divisor)
        if self.random.random() < 0.8 or np.abs(self.values[divisor].astype(float)).max() >= 2**53:
            return self.node(self.pick(["Div", "Mod"]), x, divisor)
        return self.node("Mod", self.bounded(x, 2**53), divisor, fmod=1)

    def choose(self, condition, first, second):
        """ONNX Runtime's Where has few types, but int64 has the bits of any."""
        chosen = self.node("Where", condition, self.among(first, ["int64"]), self.among(second, ["int64"]))
        return self.among(chosen, [self.values[first].dtype.name])

    def comparison(self, x):
        other = self.partner(x)
        holds = self.node(self.pick(["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]), x, other)
        if self.random.random() < 0.3:
            return self.cast(holds, self.pick(EVERY))
        return self.choose(holds, x, self.partner(x))

    def limit(self, x):
        x = self.among(x, [*WIDE, "int8", "uint8"])
        if self.random.random() < 0.5:
            return self.node(self.pick(["Min", "Max"]), x, self.partner(x))
        bounds = np.sort(awkward_values(self.random, 2, self.values[x].dtype))
        return self.node("Clip", x, *(self.number(bound, x) for bound in bounds))

    def function(self, x):
        operator = self.pick(["Abs", "Neg", "Sign", "BitwiseNot"])
        return self.node(operator, self.among(x, SIGNED) if operator == "Neg" else x)

    def shift(self, x):
        x = self.among(x, UNSIGNED)
        counts = self.bounded(self.partner(x), 8 * self.values[x].itemsize - 1)
        return self.node("BitShift", x, counts, direction=self.pick(["LEFT", "RIGHT"]))

    def power(self, x):
        x = self.among(x, REDUCED)
        most = self.pick([2, 3, 5, 13])
        base = self.bounded(x, int(self.exact_in(x) ** (1 / most)) - 1)
        exponents = np.asarray(self.random.integers(0, most + 1, self.pick([(), self.values[x].shape])))
        return self.node("Pow", base, self.leaf(exponents, self.random.random() < 0.5))

    def conversion(self, x):
        dtype = self.pick(EVERY + WIDE + ["bool"])
        converted = self.cast(x, dtype)
        return self.cast(converted, self.pick(EVERY)) if dtype == "bool" else converted

    def through_floats(self, x):
        dtype = self.values[x].dtype
        most = int(np.iinfo(dtype).max)
        reals = self.cast(self.bounded(x, most - (most >> 22)), "float32")
        self.results.append(reals)
        # ONNX Runtime would join this cast to a next one, which may be out of range for the float.
        return self.node("Identity", self.cast(reals, dtype))

    def reduction(self, x):
        x = self.among(x, REDUCED)
        axes = self.pick([[0], [1], [1], [0, 1]])
        count = int(np.prod([self.values[x].shape[axis] for axis in axes]))
        operator = self.pick(["Sum", "Mean", "Mean", "Max", "Min", "Prod", "L1", "SumSquare"])
        room = self.exact_in(x) // count
        most = {
            "Sum": room,
            "L1": room,
            "Mean": 2**52 // count,
            "SumSquare": int(room**0.5),
            "Prod": max(1, int(self.exact_in(x) ** (1 / count)) - 1),
        }
        return self.node(f"Reduce{operator}", self.bounded(x, most.get(operator, 2**63)), axes)

    def running_sum(self, x):
        flags = {name: self.pick([0, 1]) for name in ("exclusive", "reverse")}
        return self.node("CumSum", self.among(x, REDUCED), self.pick([0, 1]), **flags)

    def search(self, x):
        settings = {name: self.pick([0, 1]) for name in ("axis", "select_last_index")}
        return self.node(self.pick(["ArgMax", "ArgMin"]), self.among(x, REDUCED), **settings)

    def product(self, x):
        is_einsum = self.random.random() < 0.3
        x = self.among(x, REDUCED if is_einsum else WIDE)
        other = self.fresh((self.values[x].shape[1], self.pick([1, 4, 9])), self.values[x].dtype)
        return (
            self.node("Einsum", x, other, equation="ij,jk->ki")
            if is_einsum
            else self.node("MatMul", x, other)
        )

    def padding(self, x):
        x = self.among(x, WIDE)
        filler = awkward_values(self.random, (), self.values[x].dtype)
        return self.node("Pad", x, self.random.integers(0, 3, 4), self.number(filler, x))

    def look_up(self, x):
        rows = self.pick([3, 100, 1000])
        x = self.among(x, REDUCED)
        table = self.fresh((rows,), self.pick(WIDE))
        return self.node("Gather", table, self.node("Mod", x, self.number(rows, x), fmod=0))

    def move(self, x):
        return self.node("Transpose", x) if self.random.random() < 0.5 else self.node("Concat", x, x, axis=0)

    def draw(self):
        """Gives the names of the outputs: the last result, and some of those before it."""
        shape = SHAPES[self.random.choice(len(SHAPES), p=SHAPE_SHARES / SHAPE_SHARES.sum())]
        x = self.leaf(awkward_values(self.random, shape, self.pick(EVERY + 2 * WIDE + 2 * ["int64"])), True)
        steps = [
            *[self.arithmetic] * 4, *[self.division, self.conversion, self.reduction] * 2, self.comparison,
            self.limit, self.function, self.shift, self.power, self.through_floats, self.running_sum,
            self.search, self.product, self.padding, self.look_up, self.move,
        ]  # fmt: skip
        for _ in range(self.random.integers(2, 8)):
            x = self.pick(steps)(x)
            self.results.append(x)
        return [name for name in self.results if name == x or self.random.random() < 0.4]


def check_seed(seed, folder):
    drawing = Drawing(seed, folder)
    outputs = drawing.draw()
    pairs = both_outputs(folder, drawing.net.save(folder, *outputs), drawing.net.inputs)
    for name, (ours, theirs) in zip(outputs, pairs, strict=True):
        np.testing.assert_array_equal(ours, theirs, f"output {name}")


def main(first, count):
    failures = 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                check_seed(seed, Path(folder))
            except AssertionError as error:
                failures += 1
                print(f"seed {seed}: {error}", flush=True)
    print(f"{failures} of {count} graphs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
