"""Random streams of matrix commands that use every register, over operands at any alignment."""

import numpy as np

SIZES = {"i4": 0.5, "u8": 1, "i8": 1, "u16": 2, "i16": 2, "f16": 2, "i32": 4, "u32": 4, "f32": 4, "i64": 8}
LIMITS = {"i4": (-8, 7), "u8": (0, 255), "i8": (-128, 127), "u16": (0, 65535), "i16": (-32768, 32767)}
PAIRS = [(a, b) for a in ("u8", "i8", "u16", "i16") for b in LIMITS]
PAIRS += 2 * ([("f16", b) for b in ("u8", "i8", "i4", "f16", "f16")] + [("u8", "f16"), ("i8", "f16")])
ZONE = 16384  # TCM holds a zone of each kind of content, and then the results.
ZONES = ("bytes", "f16", "f32", "integer_table", "float_table")
RESULTS, RESULT_BYTES = len(ZONES) * ZONE + 64, 32768


def contents(random):
    halves = (random.standard_normal(ZONE // 2) * 2.0 ** random.integers(-18, 4, ZONE // 2)).astype("f2")
    halves[random.integers(ZONE // 2, size=8)] = [np.inf, -np.inf, np.nan, -0.0, 0, 0, 65504, 6e-8]
    floats = (random.standard_normal(ZONE // 4) * 2.0 ** random.integers(-12, 12, ZONE // 4)).astype("f4")
    floats[random.integers(ZONE // 4, size=64)] = 8 * [np.inf, np.nan, 0, -0.0, 1e-40, 3e38, 1e19, 0.5]
    count = ZONE // 16
    table = np.zeros(count, "i8,i4,u1,u1,i2")
    for field, bits in (("f0", 63), ("f1", 31), ("f4", 15)):
        table[field] = random.integers(-(2**bits), 2**bits, count) >> random.integers(bits, size=count)
    table["f0"] >>= random.choice([0, 40, 40], count)
    table["f2"] = random.integers(256, size=count)
    table["f3"] = random.integers(256, size=count) * (random.random(count) < 0.3)
    zones = [random.integers(256, size=ZONE, dtype="u1"), halves, floats, table, floats[::-1]]
    return np.frombuffer(b"".join(zone.tobytes() for zone in zones), "u1")


class Stream:
    def __init__(self, seed, m, n, tiles):
        self.random = np.random.default_rng(seed)
        self.m, self.n, self.tiles = m, n, tiles
        self.skew = seed % 4  # Of all the zones in TCM.
        self.lines = []
        self.signals = 0

    def number(self, least, most):
        return int(self.random.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def set(self, **registers):
        self.lines += [f"mx.set {name}, {value}" for name, value in registers.items()]

    def place(self, type):
        """An address for elements of this type, or for records of this table."""
        zone = type if type in ZONES else "bytes"
        return self.skew + ZONES.index(zone) * ZONE + int(max(1, SIZES.get(type, 16))) * self.number(0, 200)

    def pitch(self, type, most):
        size = int(max(1, SIZES[type]))
        return size * self.pick(self.number(0, most // size), self.number(0, 8), most // size // 16 * 16)

    def send(self, mnemonic, first, second=None):
        self.lines += [f"{{ mov r3, {first}; mov r4, {second or 0} }}"]
        self.lines += [f"{mnemonic} r3" + ("" if second is None else ", r4")]

    def multiply(self, a, b, rows, rows_y):
        is_float = "f16" in (a, b)
        depth = self.pick(self.number(1, 8), self.number(1, 40), self.number(30, 140))
        scale = self.pick("f16", "f32") if is_float else self.pick("u16", "i16")
        self.set(a_type=a, b_type=b, depth=depth, b_transposed=self.number(0, 1))
        self.set(a_zero=self.number(*LIMITS.get(a, (0, 0))), b_zero=self.number(*LIMITS.get(b, (0, 0))))
        self.set(a_pitch=self.pitch(a, 32), a_pitch_y=self.pitch(a, 16), b_pitch=self.pitch(b, 48))
        self.set(b_tap_pitch=self.pitch(b, 200), block_depth=self.pick(0, 0, self.number(1, 50), 16))
        for axis, count, limit in (("x", rows, "a_width"), ("y", rows_y, "a_height")):
            self.set(**{f"taps_{axis}": self.pick(1, 1, 2, 3 if depth < 30 else 1)})
            self.set(**{f"stride_{axis}": self.pick(1, 1, 2, 0), f"dilation_{axis}": self.number(0, 2)})
            self.set(**{f"origin_{axis}": self.pick(0, self.number(-2, 2))})
            self.set(**{limit: self.pick(200, count + 1, self.number(0, min(200, count + 2)))})
        self.set(
            scales=self.pick(-1, self.place(scale)), scales_type=scale, scales_pitch=self.pitch(scale, 64)
        )
        self.set(zeros=-1 if b == "f16" else self.pick(-1, self.place(b)), zeros_pitch=self.number(0, 64))
        self.send("mx.mac", self.place(a), self.place(b))

    def store(self, is_float, rows, rows_y, columns):
        is_raw = self.number(0, 2) == 0
        types = [type for type in SIZES if type != "i4" and (not is_raw or (type[0] == "f") == is_float)]
        out = self.pick(*types)
        row_bytes = SIZES[out] * columns
        pitch = self.pick(row_bytes, row_bytes, row_bytes + self.number(0, 40), self.number(0, row_bytes))
        pitch, pitch_y = self.pick((pitch, rows * pitch + self.number(0, 3)), (rows_y * pitch, pitch))
        bounds = self.random.standard_normal(2) * 10.0 ** self.number(0, 6)
        low, high = np.sort(bounds).astype("f4").view("i4") if out[0] == "f" else np.sort(bounds).astype("i4")
        self.set(out_type=out, out_pitch=pitch, out_pitch_y=pitch_y, rounding=self.number(0, 2))
        self.set(out_min=self.pick(-(2**31), -(2**31), low), out_max=self.pick(2**31 - 1, 2**31 - 1, high))
        self.set(out_zero=self.pick(0, self.number(-128, 127), self.number(-(2**31), 2**31 - 1)))
        table = self.place("float_table" if is_float or out[0] == "f" else "integer_table")
        address = RESULTS + self.pick(0, self.number(0, RESULT_BYTES // 4))
        self.send(*(("mx.raw", address) if is_raw else ("mx.store", address, table)))

    def signal(self):
        self.signals += 1
        self.lines += ["mx.signal t1", *self.pick([], [], [f"mx.wait t1, {self.signals}"])]

    def block(self):
        down = self.number(1, self.tiles)
        widest = self.tiles // down * self.n
        columns = self.number(1, self.pick(min(4, widest), widest, widest))
        rows = self.number(1, down * self.m)
        rows_y = self.number(1, down * self.m // rows)
        self.set(rows=rows, rows_y=rows_y, columns=columns)
        a, b = self.pick(*PAIRS)
        for _ in range(self.pick(1, 1, 2)):
            self.multiply(a, b, rows, rows_y)
            if self.number(0, 4) == 0:
                self.signal()
        self.store("f16" in (a, b), rows, rows_y, columns)
        for _ in range(self.pick(0, 0, 1, 2)):
            self.signal()


def write_stream(path, seed, blocks, m=8, n=8, tiles=4):
    """Gives the program's inputs. Its output is what the stores leave in TCM."""
    stream = Stream(seed, m, n, tiles)
    data = contents(stream.random)
    for _ in range(blocks):
        stream.block()
    lines = [
        f".input x, u8, [{data.size}]\n.output y, u8, [{RESULT_BYTES}]",
        f".data load\n.descriptor src=x, dst={stream.skew}, bytes={data.size}",
        f"store: .descriptor src={RESULTS}, dst=y, bytes={RESULT_BYTES}\n.code",
        "{ mov r5, load; mov r6, store }\ndma.start e0, r5, r0, r0\ndma.signal e0, t0\nmx.wait t0, 1",
        *stream.lines,
        "mx.signal t2\ndma.wait e0, t2, 1\ndma.start e0, r6, r0, r0\nhalt\n",
    ]
    path.write_text("\n".join(lines))
    return {"x": data}
