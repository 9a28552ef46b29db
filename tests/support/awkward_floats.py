"""Draws float graphs with awkward values. As a script: awkward_floats.py FIRST COUNT tries those seeds."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import report
from onnx_models import Net, input_arguments, runtime_outputs, written_outputs

ALLOWED_ERROR = 0.02  # Of an output's largest value.
LAST_BITS = 1e-6
LOWEST_FLOAT = float(np.finfo(np.float32).min)
LAST = np.array([-1])


class Draw:
    """Every value is [rows, columns], so that any step can follow any other."""

    def __init__(self, seed, jitter=None):
        self.jitter = jitter
        self.net = Net(seed=seed)
        self.random = self.net.random
        self.rows = self.pick(1, 2, 5, 16)
        self.columns = self.pick(4, 8, 24, 64)
        self.values = [self.jittered(self.input()) for _ in range(self.pick(1, 1, 2))]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def power(self, least, greatest):
        return float(10 ** self.random.uniform(least, greatest))

    def jittered(self, x):
        if self.jitter is None:
            return x
        factors = self.jitter.uniform(1 - LAST_BITS, 1 + LAST_BITS, (self.rows, self.columns))
        return self.net("Mul", x, factors.astype(np.float32))

    def input(self):
        x = self.net.normal(self.rows, self.columns)
        kind = self.pick("plain", "zero rows", "faint", "huge", "pixels", "far from zero", "mixed rows")
        if kind == "zero rows":
            x[self.random.integers(self.rows)] = 0
        elif kind in ("faint", "huge"):
            x *= self.power(-10, -3) if kind == "faint" else self.power(2, 8)
        elif kind == "pixels":
            x = self.random.uniform(0, self.pick(224, 1920, 4096), x.shape)
        elif kind == "far from zero":
            x += self.power(1, 3.5)
        elif kind == "mixed rows":
            x *= 10 ** self.random.uniform(-7, 5, (self.rows, 1))
        return self.net.input(x.astype(np.float32))

    def mask(self):
        keeps = self.random.random((self.rows, self.columns)) < 0.7
        if self.pick(True, False):
            keeps[self.random.integers(self.rows)] = False
        return keeps

    def dense(self, x):
        scale = self.pick(1, 1, 1, self.power(1, 3), self.power(4, 6), self.power(-9, -4))
        y = self.net(
            "MatMul", x, self.net.normal(self.columns, self.columns, scale=scale / self.columns**0.5)
        )
        return self.net("Add", y, self.net.normal(self.columns)) if self.pick(True, False) else y

    def convolve(self, x):
        image = self.net("Reshape", x, np.array([1, self.columns // 4, self.rows, 4]))
        weights = self.net.normal(self.columns // 4, self.columns // 4, 3, 3, scale=self.pick(0.2, 30))
        y = self.net("Relu", self.net("Conv", image, weights, pads=[1] * 4))
        return self.net("Reshape", y, np.array([self.rows, self.columns]))

    def combine(self, x):
        return self.net(self.pick("Add", "Sub", "Mul", "Max", "Min"), x, self.pick(*self.values))

    def scale(self, x):
        return self.net(self.pick("Mul", "Div", "Add"), x, self.power(-7, 7))

    def activate(self, x):
        return self.net(self.pick("Relu", "Sigmoid", "Tanh", "Gelu", "Abs", "Softplus", "Erf", "Softmax"), x)

    def clamp(self, x):
        return self.net("Clip", x, self.pick(0.0, -1.0, -1e6), self.pick(6.0, 1e3, 1e6))

    def normalise(self, x):
        norm = self.net("Clip", self.net("ReduceL2", x, LAST), self.pick(1e-12, 1e-8))
        return self.net("Div", x, norm)

    def layer_norm(self, x):
        gains = 1 + self.net.normal(self.columns, scale=0.1)
        return self.net("LayerNormalization", x, gains, epsilon=self.pick(1e-5, 1e-12))

    def logarithm(self, x):
        size = self.net(*self.pick(("Abs", x), ("Mul", x, x), ("Relu", x)))
        return self.net("Log", self.net(self.pick("Max", "Add"), size, self.power(-20, -4)))

    def invert(self, x):
        return self.net("Reciprocal", self.net("Add", self.net("Abs", x), self.power(-10, -3)))

    def exponential(self, x):
        return self.net("Exp", self.net("Clip", x, -30.0, 30.0))

    def centre(self, x):
        return self.net("Sub", x, self.net(self.pick("ReduceMean", "ReduceMax", "ReduceMin"), x, LAST))

    def long_sum(self, x):
        terms = np.abs(self.net.normal(self.rows, self.pick(3000, 20000), scale=self.power(-1, 2)))
        total = self.net(self.pick("ReduceSum", "ReduceMean", "ReduceSumSquare"), self.net.input(terms), LAST)
        return self.net(self.pick("Div", "Mul"), x, total)

    def attend(self, x):
        if self.pick(True, False):
            hidden = self.net("Sub", 1.0, self.net.input(self.mask().astype(np.float32)))
            scores = self.net("Add", x, self.net("Mul", hidden, self.pick(LOWEST_FLOAT, -1e9, -1e4)))
        else:
            scores = self.net("Where", self.net.input(self.mask()), x, self.pick(LOWEST_FLOAT, -1e9))
        return self.net("Softmax", scores)

    def select(self, x):
        return self.net(
            "Where", self.net("Greater", x, self.pick(0.0, 1.0, 300.0, 1e5)), x, self.pick(*self.values)
        )

    def rotate(self, x):
        return self.net(self.pick("Sin", "Cos"), self.net("Clip", x, -5000.0, 5000.0))

    def overlap(self, x):
        corners = [
            self.random.uniform(0, self.pick(200, 4000), (self.rows, 1)).astype(np.float32) for _ in range(2)
        ]
        sides = []
        for corner in corners:
            start = self.net.input(corner)
            end = self.net.input(corner + self.random.uniform(5, 600, corner.shape).astype(np.float32))
            sides.append(self.net("Sub", end, start))
        area = self.net("Mul", *sides)
        return self.net(
            "Mul", x, self.net("Div", area, self.net("Add", area, self.net("Mul", sides[0], sides[0])))
        )

    def outputs(self):
        steps = [
            *(self.dense, self.dense, self.convolve, self.combine, self.scale, self.activate, self.activate),
            *(self.clamp, self.normalise, self.layer_norm, self.logarithm, self.invert, self.exponential),
            *(self.centre, self.long_sum, self.attend, self.select, self.rotate, self.overlap),
        ]
        for _ in range(self.random.integers(1, 7)):
            self.values.append(self.jittered(self.pick(*steps)(self.values[-1])))
        last = self.values[-1]
        further = self.pick(None, None, None, "ArgMax", "Greater")
        if further is None:
            return [last]
        return [
            last,
            self.net("ArgMax", last, axis=1) if further == "ArgMax" else self.net(further, last, 0.3),
        ]


def agrees(ours, theirs, allowed):
    if theirs.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    return bool(np.all(np.abs(ours.astype(np.float64) - theirs) <= allowed * np.abs(theirs).max()))


def run_in_fp32(seed, folder, jitter=None):
    graph = Draw(seed, jitter)
    path = graph.net.save(folder, *graph.outputs())
    return path, graph.net.inputs, runtime_outputs(path, graph.net.inputs)


def draw(seed, folder):
    """A model's path, its inputs, and ONNX Runtime's outputs.

    Where those are not finite, or hang on the last bits of fp32, no answer is right, so it draws again.
    """
    jitter = np.random.default_rng(seed)
    for attempt in itertools.count():
        others = [run_in_fp32([seed, attempt], folder, jitter)[2] for _ in range(3)]
        path, inputs, expected = run_in_fp32([seed, attempt], folder)
        pairs = [pair for other in others for pair in zip(other, expected, strict=True)]
        if all(np.isfinite(b).all() and agrees(a, b, ALLOWED_ERROR / 10) for a, b in pairs):
            return path, inputs, expected


def is_right(seed, folder):
    path, inputs, expected = draw(seed, folder)
    figures = report(path, "--check", "--out", folder / "out", *input_arguments(folder, inputs))
    pairs = zip(written_outputs(folder / "out", figures), expected, strict=True)
    return all(agrees(ours, theirs, ALLOWED_ERROR) for ours, theirs in pairs)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    wrong = 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                assert is_right(seed, Path(scratch)), "an output is wrong"
            except AssertionError as error:
                wrong += 1
                print(f"seed {seed}: {error}", flush=True)
    print(f"{count - wrong} passed, {wrong} failed")
    sys.exit(wrong > 0)
