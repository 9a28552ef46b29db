"""What TOSA spells out runs in few layers, and still gives every bit of Arm's reference model."""

import numpy as np
import pytest

from harness import run_with
from tosa_reference import VALID
from tosa_writer import Graph

LIMITS = {"int8": 1 << 7, "int16": 1 << 15, "int32": 1 << 31}


class Network(Graph):
    """Operators with seeded operands."""

    def __init__(self, seed=0):
        super().__init__()
        self.random = np.random.default_rng(seed)

    def values(self, shape, type="int8", limit=None):
        limit = limit or LIMITS[type]
        return self.random.integers(-limit, limit, shape).astype(type)

    def given(self, *shape, type="int8", limit=None):
        return self.input(self.values(shape, type, limit))

    def fixed(self, *shape, type="int8", limit=None):
        return self.constant(self.values(shape, type, limit))

    def convolution(self, x, outputs=8, size=3, stride=1, pad=(0, 0, 0, 0), zero=0):
        sums = "int48" if x.type == "int16" else "int32"
        sides = [(x.shape[1 + at] + sum(pad[2 * at : 2 * at + 2]) - size) // stride + 1 for at in range(2)]
        operands = [
            x,
            self.fixed(outputs, size, size, x.shape[3]),
            self.constant(self.values(outputs, "int16"), sums),
            self.constant([zero], x.type),
            self.constant([0], "int8"),
        ]
        attributes = {"pad": list(pad), "stride": [stride] * 2, "dilation": [1, 1], "acc_type": sums.upper()}
        return self.add("CONV2D", operands, [x.shape[0], *sides, outputs], sums, **attributes)

    def product(self, a, b):
        zeros = [self.constant([3], "int8"), self.constant([-2], "int8")]
        return self.add("MATMUL", [a, b, *zeros], [*a.shape[:2], b.shape[2]], "int32")

    def rescale(
        self, x, type="int8", down=9, per_channel=False, zeros=(0, 0), multiplier=None, unsigned=False
    ):
        """By a little under 2^-down."""
        bits = 15 if x.type == "int48" else 31
        count = x.shape[-1] if per_channel else 1
        multipliers = [multiplier] if multiplier else self.random.integers(1 << bits - 1, 1 << bits, count)
        operands = [
            x,
            self.constant(multipliers, f"int{bits + 1}"),
            self.constant(bits + down + self.random.integers(0, 1 + per_channel, count), "int8"),
            self.constant(zeros[:1], x.type),
            self.constant(zeros[1:], type),
        ]
        attributes = {"scale32": bits == 31, "per_channel": per_channel}
        attributes["rounding_mode"] = "DOUBLE_ROUND" if bits == 31 else "SINGLE_ROUND"
        return self.add(
            "RESCALE", operands, x.shape, type, input_unsigned=unsigned, output_unsigned=False, **attributes
        )

    def widen(self, x, **options):
        return self.rescale(x, "int32", -10, zeros=(5, 0), **options)

    def clamp(self, x, low=-100, high=90):
        return self.add("CLAMP", [x], x.shape, x.type, min_val=low, max_val=high)

    def binary(self, operator, a, b, **attributes):
        return self.add(operator, [a, b], np.broadcast_shapes(a.shape, b.shape), a.type, **attributes)

    def reshape(self, x, *shape):
        return self.add("RESHAPE", [x, self.shape(shape)], shape, x.type)

    def transpose(self, x, *order):
        return self.add("TRANSPOSE", [x], [x.shape[axis] for axis in order], x.type, perms=list(order))

    def slice(self, x, size, start=None):
        return self.add("SLICE", [x, self.shape(start or [0] * len(size)), self.shape(size)], size, x.type)

    def pad(self, x, value):
        shape = np.add(x.shape, [0, 2, 2, 0])
        operands = [x, self.shape([0, 0, 1, 1, 1, 1, 0, 0]), self.constant([value], x.type)]
        return self.add("PAD", operands, shape, x.type)

    def max_pool(self, x, size=2, stride=2):
        shape = [x.shape[0], *((side - size) // stride + 1 for side in x.shape[1:3]), x.shape[3]]
        return self.add("MAX_POOL2D", [x], shape, x.type, kernel=[size] * 2, stride=[stride] * 2, pad=[0] * 4)

    def reduce(self, operator, x, axis):
        shape = [1 if at == axis else size for at, size in enumerate(x.shape)]
        return self.add(operator, [x], shape, x.type, axis=axis)

    def table(self, x):
        return self.add("TABLE", [x, self.fixed(513, type="int16", limit=1 << 14)], x.shape, "int32")

    def sums(self):
        """[1, 4, 5, 8] of int32."""
        return self.convolution(self.given(1, 6, 7, 3), zero=-7)

    def count_layers(self, folder, *arguments):
        """Runs the graph, which must agree with the reference model and with --check."""
        model = folder / "model.tosa"
        verdict = self.run_reference(model)
        assert verdict.status == VALID, verdict.log
        outputs, figures = run_with(folder, model, self.arrays(), "--check", *arguments)
        for name, expected in verdict.outputs.items():
            np.testing.assert_array_equal(outputs[name], expected)
        return len(figures["layers"])


CASES = {}


def takes(layers):
    def register(build):
        CASES[build.__name__] = (build, layers)
        return build

    return register


@takes(1)
def convolution_rescale_and_clamp(n):
    n.clamp(n.rescale(n.sums(), per_channel=True, zeros=(0, -20)))


@takes(1)
def sums_of_48_bits(n):
    sums = n.convolution(n.given(1, 3, 4, 600, type="int16"))
    n.clamp(n.rescale(sums, "int16", 14, per_channel=True), -9000, 20000)


@takes(2)
def shared_sums(n):
    sums = n.sums()
    n.outputs = [n.rescale(sums), sums]


@takes(2)
def shared_rescale(n):
    narrow = n.rescale(n.sums())
    n.outputs = [n.clamp(narrow), narrow]


@takes(2)
def second_rescale(n):
    n.rescale(n.rescale(n.sums(), "int16", 2), down=7)


@takes(1)
def channels_split_by_a_reshape(n):
    n.clamp(n.rescale(n.reshape(n.sums(), 40, 4), per_channel=True))


@takes(2)
def channels_that_span_rows(n):
    n.rescale(n.reshape(n.sums(), 10, 16), per_channel=True)


@takes(2)
def transpose_that_keeps_channels(n):
    n.clamp(n.rescale(n.transpose(n.sums(), 0, 2, 1, 3), per_channel=True))


@takes(3)
def transpose_that_moves_channels(n):
    n.rescale(n.transpose(n.sums(), 0, 3, 1, 2), per_channel=True)


@takes(1)
def bias_between_transposes(n):
    first = n.binary("ADD", n.transpose(n.sums(), 0, 3, 1, 2), n.fixed(1, 8, 1, 1, type="int32", limit=9000))
    n.rescale(n.transpose(first, 0, 2, 3, 1), per_channel=True)


@takes(2)
def slice_of_channels(n):
    n.clamp(n.rescale(n.slice(n.sums(), [1, 3, 5, 4], [0, 1, 0, 3]), per_channel=True))


@takes(1)
def matrix_product_with_bias(n):
    sums = n.product(n.given(1, 5, 20), n.fixed(1, 20, 6))
    n.rescale(n.binary("ADD", n.fixed(1, 1, 6, type="int32", limit=9000), sums), per_channel=True)


@takes(1)
def batched_product(n):
    n.clamp(n.rescale(n.product(n.given(2, 5, 20), n.given(2, 20, 6)), per_channel=True))


@takes(2)
def bias_by_row(n):
    sums = n.product(n.given(1, 6, 20), n.fixed(1, 20, 6))
    n.rescale(n.binary("ADD", sums, n.fixed(1, 6, 1, type="int32", limit=9000)))


@takes(2)
def bias_that_might_overflow(n):
    sums = n.product(n.given(1, 5, 20), n.fixed(1, 20, 6))
    n.binary("ADD", sums, n.constant([[[2**31 - 300_000]]], "int32"))


@takes(1)
def idle_clamp_and_rescale(n):
    x = n.clamp(n.given(1, 4, 4, 8), -128, 127)
    n.max_pool(n.rescale(x, down=-1, zeros=(4, 4), multiplier=1 << 30))


@takes(2)
def rescale_that_only_moves_the_zero_point(n):
    n.max_pool(n.rescale(n.given(1, 4, 4, 8), down=-1, zeros=(4, 5), multiplier=1 << 30))


@takes(1)
def unsigned_input(n):
    x = n.rescale(n.given(1, 5, 5, 3), down=-1, zeros=(-119, 9), multiplier=1 << 30, unsigned=True)
    n.convolution(x, pad=(1, 1, 1, 1), zero=-4)


@takes(2)
def unsigned_input_that_saturates(n):
    x = n.rescale(n.given(1, 5, 5, 3), down=-1, zeros=(-119, 20), multiplier=1 << 30, unsigned=True)
    n.convolution(x, pad=(1, 1, 1, 1), zero=-4)


@takes(1)
def padding_and_trimming(n):
    n.convolution(n.slice(n.pad(n.given(1, 8, 8, 4), -7), [1, 9, 9, 4]), stride=2, zero=-7)


@takes(2)
def padding_with_another_value(n):
    n.convolution(n.pad(n.given(1, 8, 8, 4), 0), zero=-7)


@takes(1)
def trimming_before_a_pool(n):
    n.max_pool(n.slice(n.given(1, 7, 9, 4), [1, 6, 8, 4]))


@takes(1)  # These two slices stay, as addressing.
def trimming_of_a_whole_window(n):
    n.max_pool(n.slice(n.given(1, 8, 9, 4), [1, 6, 8, 4]))


@takes(1)
def trimming_where_padding_is_read(n):
    n.convolution(n.slice(n.given(1, 9, 9, 4), [1, 8, 8, 4]), stride=2, pad=(0, 1, 0, 1), zero=3)


@takes(1)
def rescaled_addition(n):
    first = n.rescale(n.widen(n.given(1, 5, 7, 9)), "int32", 1)
    n.clamp(n.rescale(n.binary("ADD", first, n.widen(n.given(1, 5, 7, 9))), down=10, zeros=(0, -9)))


@takes(1)
def addition_across_reshapes(n):
    first = n.reshape(n.widen(n.given(35, 9), per_channel=True), 5, 7, 9)
    total = n.binary("ADD", first, n.reshape(n.widen(n.given(315)), 5, 7, 9))
    n.clamp(n.reshape(n.rescale(total, down=10), 1, 35, 9))


@takes(2)
def broadcast_before_a_reshape(n):
    total = n.binary("ADD", n.widen(n.given(6, 4)), n.given(6, 1, type="int32", limit=9000))
    n.rescale(n.reshape(total, 4, 6), down=10)


@takes(2)
def more_channel_scales_than_registers(n):
    terms = [n.widen(n.given(5, 9), per_channel=True) for _ in range(2)]
    n.rescale(n.binary("ADD", *terms), down=10)


@takes(1)
def tables_of_one_value(n):
    x = n.rescale(n.given(3, 50), "int16", -7)
    n.rescale(n.binary("SUB", n.table(x), n.table(x)), down=15)


@takes(2)
def widening_for_two_readers(n):
    wide = n.widen(n.given(5, 40))
    n.outputs = [n.rescale(n.binary("ADD", wide, n.widen(n.given(5, 40))), down=10) for _ in range(2)]


@takes(2)
def shared_addition(n):
    total = n.binary("ADD", n.widen(n.given(5, 40)), n.widen(n.given(5, 40)))
    n.outputs = [n.rescale(total, down=10), total]


@takes(2)
def distance_from_the_maximum(n):
    wide = n.widen(n.given(1, 12))
    n.binary("SUB", wide, n.reduce("REDUCE_MAX", wide, 1))


@takes(3)
def maximum_across_channel_scales(n):
    wide = n.widen(n.given(1, 12), per_channel=True)
    n.binary("SUB", wide, n.reduce("REDUCE_MAX", wide, 1))


@takes(2)
def widening_before_a_pool(n):
    wide = n.rescale(n.given(1, 6, 6, 8), "int16", -4, per_channel=True, zeros=(-3, 0))
    n.clamp(n.max_pool(wide), -900, 1000)


@pytest.mark.parametrize("case", CASES)
def test_layers(case, tmp_path):
    build, layers = CASES[case]
    network = Network()
    build(network)
    assert network.count_layers(tmp_path) == layers


@pytest.mark.parametrize(("down", "layers"), [(20, 1), (26, 2)])
def test_sums_that_overflow_keep_their_saturation(down, layers, tmp_path):
    """TOSA leaves these open. They saturate here, and the output stage has one bound for all channels."""
    n = Network()
    x = n.input(np.full((1, 1, 70_000), -128, np.int8))
    zeros = [n.constant([127], "int8")] * 2
    sums = n.add(
        "MATMUL", [x, n.constant(np.full((1, 70_000, 4), -128, np.int8)), *zeros], [1, 1, 4], "int32"
    )
    result = n.rescale(sums, down=down, per_channel=True)
    multipliers, shifts = (value.data.astype(object) for value in n.operations[-1].inputs[1:3])
    expected = np.minimum(((2**31 - 1) * multipliers + (1 << shifts - 1) + 2**30) >> shifts, 127)
    outputs, figures = run_with(tmp_path, n.write(tmp_path / "model.tosa"), n.arrays(), "--check")
    assert outputs[result.name].ravel().tolist() == expected.tolist()
    assert len(figures["layers"]) == layers


@pytest.mark.parametrize("inputs", [1, 3, 5])
def test_more_waiting_results_than_registers(inputs, tmp_path):
    n = Network()
    given = [n.given(5, 300) for _ in range(inputs)]
    terms = [n.widen(given[at % inputs]) for at in range(15)]
    while len(terms) > 1:
        terms.append(n.binary("SUB", terms.pop(), terms.pop()))
    n.rescale(terms[0], down=12)
    assert n.count_layers(tmp_path) <= 4


def random_step(n, x, earlier):
    random = n.random
    rank = len(x.shape)
    per_channel = bool(random.integers(2))
    match random.integers(9):
        case 0:
            last = random.choice([size for size in range(1, 33) if np.prod(x.shape) % size == 0])
            return n.reshape(x, *[1] * random.integers(2), np.prod(x.shape) // last, last)
        case 1:
            return n.transpose(x, *random.permutation(rank).tolist())
        case 2:
            start = [random.integers((size + 1) // 2) for size in x.shape]
            return n.slice(x, np.subtract(x.shape, start).tolist(), start)
        case 3 | 4 if x.type == "int32":
            shape = [size if random.integers(3) == 0 else 1 for size in x.shape]
            return n.binary("ADD", x, n.fixed(*shape, type="int32", limit=9000))
        case 5 if x.type == "int32":
            return n.binary("SUB", x, n.reduce("REDUCE_MAX", x, int(random.integers(rank))))
        case 6 if x.type == "int32":
            others = [value for value in earlier if (value.shape, value.type) == (x.shape, x.type)]
            return n.binary("ADD", x, others[random.integers(len(others))])
        case 3 | 4:
            return n.clamp(x, *sorted(n.values(2, x.type)))
        case 5 if x.type == "int16":
            return n.table(x)
    if x.type == "int8":
        return n.widen(x, per_channel=per_channel)
    if x.type == "int16":
        return n.rescale(x, "int32", -2, per_channel)
    return (
        n.rescale(x, "int16", 3, per_channel) if random.integers(2) else n.rescale(x, "int8", 10, per_channel)
    )


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(s, marks=pytest.mark.full) for s in range(25, 400))]
)
def test_random_chains(seed, tmp_path):
    n = Network(seed)
    rows = n.random.choice([2, 6, 40])
    values = [
        n.product(n.given(1, rows, 20), n.fixed(1, 20, 12))
        if seed % 2
        else n.convolution(n.given(1, rows + 2, 10, 3))
    ]
    for _ in range(n.random.integers(3, 12)):
        values.append(random_step(n, values[-1], values))
    n.outputs = [value for value in values[:-1] if n.random.integers(12) == 0] + values[-1:]
    n.count_layers(tmp_path, "--config", "tiny" if seed % 3 == 0 else "base")
