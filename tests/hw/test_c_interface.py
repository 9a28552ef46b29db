"""The C interface to the untimed semantics, against NumPy."""

import re
import struct
import subprocess
from ctypes import byref, c_longlong, c_void_p

import numpy as np
import pytest

from harness import ROOT
from semantics import (
    BAD_INPUT,
    EXTRACTED,
    FAULT,
    LIBRARY,
    M0,
    Q0,
    SemanticsError,
    State,
    call,
    encode,
    library,
    tiny,
)

DRAM = 1 << 30
I8, I32 = 1, 4
SOURCES = ROOT / "isa" / "c_api"


def noise(dtype, *shape, seed=0):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8).view(dtype).reshape(shape)


def descriptor(source, destination, size, *axes, head=0):
    axes = [*axes, *[(1, 0, 0)] * (3 - len(axes))]
    return struct.pack("<QqqI" + "Iii" * 3, head, source, destination, size, *sum(axes, ()))


def set_matrix(state, **registers):
    for name, value in registers.items():
        state.command("mx.set", value, selector=tiny()["matrix_registers"].index(name))


def test_header_package_and_library_have_the_same_functions():
    header = (SOURCES / "semantics.h").read_text()
    declared = set(re.findall(r"^\w[\w *]* (hexlane_\w+)\(", header, re.MULTILINE))
    imported = re.findall(r"function \w+ (\w+)\(", (SOURCES / "hexlane_semantics_pkg.sv").read_text())
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    assert declared == set(imported) == set(symbols.split())
    assert f"#define HEXLANE_SEMANTICS_VERSION {library().hexlane_semantics_version()}\n" in header
    assert b"systemc" not in subprocess.check_output(["ldd", LIBRARY])
    subprocess.run(
        ["gcc", "-std=c99", "-pedantic-errors", "-fsyntax-only", SOURCES / "semantics.h"], check=True
    )


@pytest.mark.parametrize("size", [32, 256])
def test_vector_arithmetic(size):
    state = State(settings=f"vector.bytes={size} tcm.kib=64")
    u, v = noise("i2", 2, size // 2)
    state.set(0, u)
    state.set(1, v)
    state.vector(encode("vadd.h.sat", 2, 0, 1))
    assert state.get(2, size) == np.clip(u.astype(int) + v, -32768, 32767).astype("i2").tobytes()
    state.vector(encode("vasr.h", 2, 0, 9), s=3)
    assert state.get(2) == (u >> 3).tobytes().ljust(256, b"\0")
    state.vector(encode("vmpy.h", 4, 0, 1))
    product = u.astype("i4") * v
    assert [state.get(4, size), state.get(5, size)] == [product[0::2].tobytes(), product[1::2].tobytes()]
    state.vector(encode("vcmp.gt.h", 1, 0, 1))
    assert state.get(Q0 + 1, size // 8) == np.packbits(np.repeat(u > v, 2), bitorder="little").tobytes()
    state.vector(encode("vextract", 3, 0, 4), s=9)
    assert state.get(EXTRACTED, 8) == struct.pack("<q", u.view("i4")[2])


def test_a_packet_reads_before_it_writes():
    state = State()
    old, u, v = noise("u1", 3, 32)
    state.write(96, old)
    state.set(0, u)
    state.set(1, v)
    state.add(encode("vst", 5, 0, immediate=32), s=64)
    state.add(encode("vmov", 0, 1))
    state.add(encode("vmov", 1, 0))
    state.vector(encode("vld", 2, 5), s=96)
    assert [state.get(number, 32) for number in range(3)] == [v.tobytes(), u.tobytes(), old.tobytes()]
    assert state.writes() == [(96, u.tobytes())]


def test_sparse_stores_list_only_their_own_bytes():
    state = State()
    state.set(0, bytes(range(32)))
    state.set(Q0, struct.pack("<I", 0x8000_0006))
    state.vector(encode("vstq", 1, 0, 0), s=64)
    assert state.writes() == [(65, b"\1\2"), (95, b"\x1f")]
    state.set(1, np.array([8, 0, 8, 13, 99, 99, 99, 99], "u4"))
    state.vector(encode("vscatter.w", 1, 2, 1, 0), s=200, n=16)
    assert state.writes() == [(208, b"\0\1\2\3"), (200, b"\4\5\6\7"), (208, bytes(range(8, 12)))]
    assert state.read(208, 8) == bytes(range(8, 12)) + bytes(4)


def test_matrix_product():
    state = State()
    a, b = noise("i1", 11, 37), noise("i1", 37, 13, seed=1)
    state.write(3, a)
    state.write(1001, b)
    set_matrix(
        state, rows=11, depth=37, a_type=I8, b_type=I8, out_type=I32, a_zero=-5, a_pitch=37, b_pitch=13
    )
    set_matrix(state, out_pitch=64)
    state.set(M0 + 2, struct.pack("<q", 13))
    assert state.get(M0 + 7, 8) == struct.pack("<q", -5)
    state.command("mx.mac", 3, 1001)
    assert state.writes() == []
    state.command("mx.raw", 4096)
    sums = (a.astype("i4") + 5) @ b
    assert state.writes() == [(4096 + 64 * at, row.tobytes()) for at, row in enumerate(sums)]

    state.write(2048, struct.pack("<qiBBh", 100, 3, 10, 0, 0) * 13)
    set_matrix(state, out_type=I8, out_pitch=0)
    state.command("mx.mac", 3, 1001)
    state.command("mx.store", 4096, 2048)
    rescaled = np.clip(((sums + 100) * 3 + 512) >> 10, -128, 127).astype("i1")
    assert state.writes() == [(4096, row.tobytes()) for row in rescaled]


def test_dma_chain_transposes_fills_and_picks():
    state = State()
    table, far = noise("u2", 50, 70), (1 << 40) - 1000
    state.write(far, table)
    state.write(512, np.array([3, -1, 50], "i4"))
    state.write(DRAM, descriptor(far - 8, 1000, 2, (70, 2, 100), (50, 140, 2), head=64))
    state.write(64, descriptor(0x0807060504030201, DRAM + 100, 11, head=128 | 1))
    state.write(128, descriptor(far - 8, 9000, 140, (3, 140, 140), head=2))
    state.command("dma.index", 512, I32, 50)
    state.command("dma.start", DRAM, 8, 24)
    assert state.read(1024, table.nbytes) == table.T.tobytes()
    picked = table[[3, 49]].tobytes() + bytes(140)
    assert state.writes()[table.size :] == [
        (DRAM + 124, bytes([1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3])),
        (9024, picked[:256]),
        (9280, picked[256:]),
    ]


def start(state, content):
    state.write(64, content)
    state.command("dma.start", 64)


def after_adding(state, word):
    state.add(word)
    return state


ERRORS = [
    (BAD_INPUT, "neither a file nor a preset", lambda _: State("huge")),
    (BAD_INPUT, "did you mean 'tcm.kib'", lambda _: State(settings="tcm.kb=1")),
    (BAD_INPUT, "config is null", lambda _: call("create", None, b"", byref(c_void_p()))),
    (BAD_INPUT, "state is null", lambda _: call("read_register", None, 0, None)),
    (BAD_INPUT, "data is null", lambda s: call("read_register", s.handle, 0, None)),
    (BAD_INPUT, "not 257", lambda s: call("write_memory", s.handle, c_longlong(0), 257, bytes(257))),
    (FAULT, "TCM ends at 0x20000", lambda s: s.read(0x1FFFF, 2)),
    (FAULT, "DRAM ends", lambda s: s.write((1 << 48) - 1, b"ab")),
    (FAULT, "out of range", lambda s: s.read((1 << 63) - 1, 2)),
    (BAD_INPUT, "no register -1", lambda s: s.get(-1)),
    (BAD_INPUT, "no register 37", lambda s: s.set(37, b"")),
    (BAD_INPUT, "no matrix register 63", lambda s: s.command("mx.set", selector=63)),
    (BAD_INPUT, "no write 0", lambda s: s.get_write(0)),
    (BAD_INPUT, "unknown opcode", lambda s: s.vector(0)),
    (BAD_INPUT, "unknown opcode", lambda s: s.command(-1)),
    (BAD_INPUT, "'add' is not a vector", lambda s: s.vector(encode("add"))),
    (BAD_INPUT, "'vld' is not a matrix or DMA", lambda s: s.command("vld")),
    (BAD_INPUT, "no token t64", lambda s: s.command("dma.signal", selector=64)),
    (BAD_INPUT, "still open", lambda s: after_adding(s, encode("vmov")).get(0)),
    (FAULT, "same register", lambda s: after_adding(s, encode("vmov")).vector(encode("vnot"))),
    (FAULT, "at most four", lambda s: [s.add(encode("vmov", number)) for number in range(5)]),
    (FAULT, "names number 40", lambda s: s.vector(encode("vmov", 40))),
    (FAULT, "not aligned to 32", lambda s: s.vector(encode("vld"), s=1)),
    (FAULT, "from 1 to 32 bytes, not 33", lambda s: s.vector(encode("vldn"), n=33)),
    (FAULT, "TCM ends", lambda s: s.vector(encode("vgather.h"), n=1 << 20)),
    (FAULT, "rows must be from 1", lambda s: s.set(M0, b"")),
    (FAULT, "accumulators are empty", lambda s: s.command("mx.raw")),
    (FAULT, "do not fit", lambda s: (set_matrix(s, rows=33), s.command("mx.mac"))),
    (FAULT, "changed", lambda s: (s.command("mx.mac"), set_matrix(s, rows=2), s.command("mx.raw"))),
    (FAULT, "TCM ends", lambda s: s.command("mx.mac", DRAM)),
    (FAULT, "TCM ends", lambda s: (s.command("mx.mac"), s.command("mx.raw", 1 << 17))),
    (FAULT, "not aligned to 64", lambda s: s.command("dma.start", 8)),
    (FAULT, "at least 1", lambda s: s.command("dma.start", 0)),
    (FAULT, "not of type 0", lambda s: s.command("dma.index", 0, 0, 1)),
    (FAULT, "needs a dma.index", lambda s: start(s, descriptor(0, 256, 1, head=2))),
    (FAULT, "TCM ends", lambda s: start(s, descriptor(0, 256, 1, (2, 0, -257)))),
    (FAULT, "never ends", lambda s: start(s, descriptor(0, 256, 1, head=64))),
]


@pytest.mark.parametrize(("status", "message", "action"), ERRORS, ids=[row[1] for row in ERRORS])
def test_an_error_is_a_code_and_a_message(status, message, action):
    with pytest.raises(SemanticsError, match=message) as raised:
        action(State())
    assert raised.value.status == status


def test_a_packet_that_faults_changes_nothing():
    state = State()
    state.add(encode("vnot", 0, 0))
    with pytest.raises(SemanticsError):
        state.vector(encode("vst", 1, 0), s=-32)
    assert state.get(0) == bytes(256)
    assert library().hexlane_message() == b""
