"""Runs QNN nodes on random operands of a chosen type, and holds their outputs against real values."""

import numpy as np

from harness import run_with
from qnn_writer import Net, Tensor

# The greatest error: in steps, or for floats as a share of the largest expected value.
TOLERANCES = {"uint8": 0.6, "uint16": 1.0, "float32": 2.0**-10}


class Bench:
    def __init__(self, folder, dtype):
        self.folder = folder
        self.dtype = dtype
        self.net = Net()
        self.random = np.random.default_rng(9)
        self.inputs = {}
        self.reals = {}
        self.expected = []

    def __getitem__(self, tensor):
        return self.reals[tensor.name]

    def add(self, stored, scale=None, zero=0, is_constant=False, **rest):
        name = f"t{len(self.reals)}"
        tensor = Tensor(
            name, stored.shape, scale, zero, stored.dtype.name, stored if is_constant else None, **rest
        )
        if not is_constant:
            self.inputs[name] = stored
        self.reals[name] = tensor.real(stored)
        return self.net.add(tensor)

    def input(self, *shape, low=-3.5, high=3.5, is_constant=False):
        """Values that fp16 or a scale of a power of two holds exactly, so that ties fall alike everywhere."""
        real = self.random.uniform(low, high, shape)
        if self.dtype == "float32":
            return self.add(real.astype(np.float16).astype(np.float32), is_constant=is_constant)
        levels = np.iinfo(self.dtype).max + 1
        scale, zero = 8 / levels, levels * 15 // 32
        return self.add(np.round(real / scale + zero).astype(self.dtype), scale, zero, is_constant)

    def constant(self, *shape, **limits):
        return self.input(*shape, is_constant=True, **limits)

    def weights(self, *shape, axis=None):
        """Unsigned bytes, or signed ones with a scale for each index of `axis`."""
        if self.dtype == "float32":
            return self.constant(*shape, low=-0.5, high=0.5)
        if axis is None:
            return self.add(self.random.integers(0, 256, shape, np.uint8), 0.003, 140, True)
        scales = list(np.linspace(0.001, 0.004, shape[axis]))
        return self.add(self.random.integers(-127, 128, shape, np.int8), scales, 0, True, axis=axis)

    def wide_bias(self, count):
        if self.dtype == "float32":
            return self.constant(count)
        stored = self.random.integers(-30000, 30000, count, np.int32)
        return self.add(stored, list(np.linspace(2e-5, 8e-5, count)), 0, True)

    def indices(self, extent, *shape, dtype=np.int32):
        return self.add(self.random.integers(0, extent, shape, dtype))

    def flags(self, *shape):
        return self.add(self.random.random(shape) < 0.5)

    def output_for(self, name, expected):
        if expected.dtype != np.float64:
            return Tensor(name, expected.shape, None, 0, expected.dtype.name)
        if self.dtype == "float32":
            return Tensor(name, expected.shape, 0.3, 7, "float32")  # An encoding that must be ignored.
        low, high = min(expected.min(), 0), max(expected.max(), 0)
        scale = (high - low) / np.iinfo(self.dtype).max
        return Tensor(name, expected.shape, scale, round(-low / scale), self.dtype)

    def expect(self, kind, inputs, expected, **parameters):
        """Adds a node. Outputs that are expected as float64 have the bench's type, and others their own."""
        arrays = [np.atleast_1d(array) for array in (expected if isinstance(expected, list) else [expected])]
        outputs = [
            self.output_for(f"{kind}{len(self.expected) + at}", array) for at, array in enumerate(arrays)
        ]
        self.net.node(kind, inputs, outputs, **parameters)
        self.expected += zip(outputs, arrays, strict=True)

    def check(self, kind, inputs, expected, slack=1, config="base", **parameters):
        self.expect(kind, inputs, expected, **parameters)
        self.run(slack, config)

    def run(self, slack=1, config="base"):
        """`slack` counts the roundings that the node's own definition has."""
        actual = run_with(
            self.folder, self.net.write(self.folder), self.inputs, "--check", "--config", config
        )[0]
        for output, array in self.expected:
            result = actual[output.name]
            assert (result.dtype, result.shape) == (output.dtype, array.shape)
            assert len(np.unique(array)) > 1
            if output.is_quantised:
                array, error = output.steps(array), TOLERANCES[self.dtype]
            else:
                error = TOLERANCES["float32"] * abs(array).max() if array.dtype.kind == "f" else 0
            np.testing.assert_allclose(result.astype(float), array, 0, slack * error, err_msg=output.name)
