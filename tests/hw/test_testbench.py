"""Exports of one block, replayed through the C interface and by the example testbench."""

import shutil
import subprocess
from collections import defaultdict, deque

import numpy as np
import pytest

from harness import ROOT, TRACES, hexlane, refusal, run_with
from semantics import State, opcode, tiny

EXAMPLE = ROOT / "hw" / "examples" / "own_testbench"
WIDE = ROOT / "tests" / "hw" / "machines" / "wide.yaml"
DRAM = 1 << 30
GEMM = TRACES / "5_tiled_gemm.s"
# In so small a TCM, buffers are used again and again.
NETWORK = ("builtin:bert:layers=1,sequence=16,hidden=32,heads=2,ffn=64,vocabulary=100", "--set=tcm.kib=8")


def export(folder, block, model, *arguments, config="tiny"):
    hexlane("rtl", "export", model, "--config", config, "--block", block, "--out", folder, *arguments)
    return folder


def rows(path):
    return [[int(field, 16) for field in line.split()] for line in path.read_text().splitlines()]


def by_step(path):
    steps = defaultdict(list)
    for step, *rest in rows(path):
        steps[step].append(rest)
    return steps


def pieces(lines):
    return [(address, data.to_bytes(size, "little")) for address, size, data in lines]


class Replay:
    """Plays an export on a block that is as late as it may be: it works only when a step is held for it."""

    def __init__(self, folder, obeys_after=True):
        self.state = State(folder / "machine.yaml")
        self.is_vector = (folder / "packets.txt").exists()
        self.steps = by_step(folder / ("packets.txt" if self.is_vector else "commands.txt"))
        self.writes, updates = by_step(folder / "writes.txt"), by_step(folder / "updates.txt")
        self.presets = by_step(folder / "presets.txt") if self.is_vector else defaultdict(list)
        self.registers = by_step(folder / "registers.txt") if self.is_vector else defaultdict(list)
        self.signals = []
        self.load(rows(folder / "memory.txt"))
        assert f"\nsteps {len(self.steps):x}\n" in (folder / "manifest.txt").read_text()
        pending = deque()
        for step, lines in self.steps.items():
            while obeys_after and lines[0][1] > (
                step - len(pending) if self.is_vector else len(self.signals)
            ):
                self.execute(pending.popleft())
            self.load(updates[step])
            pending.append(step)
        for step in pending:
            self.execute(step)
        assert self.is_vector or self.signals == rows(folder / "signals.txt")

    def load(self, lines):
        for address, data in pieces(lines):
            self.state.write(address, data)

    def execute(self, step):
        for number, value in self.presets[step]:
            self.state.set(number, value.to_bytes(256, "little"))
        for _, _, *fields in self.steps[step]:
            if self.is_vector:
                self.state.add(*fields)
                continue
            op, selector, *values = fields
            self.state.command(op, *values, selector=selector)
            if op in (opcode("mx.signal"), opcode("dma.signal")):
                self.signals.append([step, selector])
        assert self.state.writes() == pieces(self.writes[step]), f"step {step:#x} differs"
        for number, value in self.registers[step]:
            assert int.from_bytes(self.state.get(number), "little") == value, f"step {step:#x} differs"


def test_each_block_of_a_product_gives_numpys_result(tmp_path):
    a, b = np.random.default_rng(1).integers(-128, 128, (2, 192, 128), "i1")
    a = a[:96].reshape(64, 192)
    run_with(tmp_path, GEMM, {"a": a, "b": b}, "--config=tiny")
    inputs = [f"--input={name}={tmp_path / name}.npy" for name in "ab"]
    product = (a.astype("i4") @ b).tobytes()
    operand_bytes = a.size + b.size
    for block, address in [("matrix", operand_bytes), ("dma", DRAM + operand_bytes)]:
        folder = export(tmp_path / block, block, GEMM, *inputs)
        assert Replay(folder).state.read(address, len(product)) == product
    # The matrix unit gets just its operands, and only once it has asked for their token.
    assert rows(tmp_path / "matrix" / "memory.txt") == []
    ((step, lines),) = by_step(tmp_path / "matrix" / "updates.txt").items()
    assert rows(tmp_path / "matrix" / "commands.txt")[step][3] == opcode("mx.wait")
    assert sum(size for _, size, _ in lines) == operand_bytes


@pytest.mark.parametrize("block", ["vector", "matrix", "dma"])
def test_a_network_replays_and_needs_its_order(tmp_path, block):
    folder = export(tmp_path, block, *NETWORK)
    assert any(Replay(folder).writes.values())
    with pytest.raises(AssertionError, match="differs"):
        Replay(folder, obeys_after=False)


def test_one_layer_starts_from_what_the_others_left(tmp_path):
    whole = export(tmp_path / "whole", "matrix", *NETWORK)
    layers = run_with(tmp_path, NETWORK[0], {}, NETWORK[1], "--config=tiny")[1]["layers"]
    name = [layer["name"] for layer in layers if layer["macs"]][-1]
    part = Replay(export(tmp_path / "part", "matrix", *NETWORK, "--layer", name))
    written = [data for lines in part.writes.values() for *_, data in lines]
    assert 0 < len(written) < len(rows(whole / "writes.txt"))
    assert set(written) <= {data for *_, data in rows(whole / "writes.txt")}


def every_vector_instruction():
    lines = [".random noise, 4096", ".data load", ".descriptor src=noise, dst=0, bytes=4096", ".code"]
    lines += ["mov r3, load", "dma.start e0, r3, r0, r0", "dma.signal e0, t0", "wait t0, 1"]
    lines += ["mov r4, 1024", "mov r5, 29", "mov r6, 0x30003b", "vsplat.w v20, r6"]
    names = {"Rd": "r9", "Rs": "r5", "Rn": "r5", "[Rs+#]": "[r4 + 256]", "#": "1", "Wd": "v5:4", "Wx": "v5:4"}
    names |= {"Vd": "v1", "Vx": "v1", "Vu": "v0", "Vv": "v1", "Vw": "v2", "Qd": "q0", "Qu": "q0", "Qv": "q1"}
    for mnemonic, row in tiny()["instructions"].items():
        if row["opcode"] < opcode("vld"):
            continue
        lines += [f"vld v{number}, [r0 + {256 * number}]" for number in range(3)]
        lines += ["vcmp.gt.b q1, v0, v2"] + ["vand v0, v0, v20"] * (row["class"] in ("gather", "scatter"))
        lines.append(f"{mnemonic} {', '.join(names[operand] for operand in row['operands'].split(','))}")
    return "\n".join([*lines, "halt\n"])


# An export fails unless the untimed core agrees with the model, so this holds each to the other.
@pytest.mark.parametrize("config", ["tiny", WIDE])
def test_every_vector_instruction(tmp_path, config):
    (tmp_path / "all.s").write_text(every_vector_instruction())
    folder = export(tmp_path / "out", "vector", tmp_path / "all.s", config=config)
    Replay(folder)
    opcodes = {row["opcode"] for row in tiny()["instructions"].values() if row["opcode"] >= opcode("vld")}
    assert {row[3] >> 54 for row in rows(folder / "packets.txt")} == opcodes
    assert [row[1:] for row in rows(folder / "presets.txt")] == [[32, 0]]  # qnot reads q0 before any write.


ORDERED = """
.data copy
  .descriptor src=0, dst=0, bytes=8
.entry start, core=1
.code
start:
  { mov r3, copy; mov r4, 64; mov r5, 128; mov r6, 0x11 }
  st.d [r0], r6
  dma.start e1, r3, r0, r4
  dma.signal e1, t5
  dma.wait e1, t5, 1
  dma.start e1, r3, r4, r5      # It reads its own write, after its own wait.
  dma.signal e1, t5
  wait t5, 2
  st.b [r0 + 1], r6
  dma.start e1, r3, r0, r4      # The thread has waited for it.
  halt
"""


def test_steps_are_held_for_what_they_depend_on(tmp_path):
    (tmp_path / "ordered.s").write_text(ORDERED)
    machine = ("--set=cores=2", "--set=dma.engines=2")
    folder = export(tmp_path / "out", "dma", tmp_path / "ordered.s", *machine, "--instance=3")
    assert [row[2] for row in rows(folder / "commands.txt")] == [0, 0, 1, 0, 0, 2]
    assert rows(folder / "updates.txt") == [[0, 0, 8, 0x11], [2, 1, 1, 0x11]]
    assert rows(folder / "writes.txt") == [[0, 64, 8, 0x11], [3, 128, 8, 0x11], [5, 64, 8, 0x1111]]
    assert rows(folder / "signals.txt") == [[1, 5], [4, 5]]
    assert [row[:2] for row in rows(folder / "memory.txt")] == [[DRAM, 64]]


def test_an_export_replaces_another_blocks_files(tmp_path):
    export(tmp_path, "vector", TRACES / "6_two_threads.s", "--instance=1")
    Replay(tmp_path)
    export(tmp_path, "dma", TRACES / "6_two_threads.s")
    assert not {"packets.txt", "presets.txt", "registers.txt"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--block=tcm"], "tcm not in"),
        (["--block=dma", "--instance=1"], "--instance 1: this machine has 1"),
        (["--block=matrix", "--instance=-1"], "--instance -1"),
        (["--block=vector"], "vector context 0 of core 0 is given no work"),
    ],
)
def test_refusals_leave_nothing(tmp_path, arguments, message):
    assert message in refusal("rtl", "export", GEMM, "--config=tiny", "--out", tmp_path / "out", *arguments)
    assert not (tmp_path / "out").exists()


def test_a_race_leaves_nothing(tmp_path):
    racy = tmp_path / "racy.s"
    racy.write_text(GEMM.read_text().replace("dma.wait e0, t1, r7", "nop"))
    done = hexlane("rtl", "export", racy, "--config=tiny", "--block=dma", "--out", tmp_path / "out", status=1)
    assert "race" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder in which the example has been built, and has passed on its own program."""
    out = tmp_path_factory.mktemp("own_testbench")
    done = subprocess.run(["make", "-C", EXAMPLE, f"OUT={out}"], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS: 18 commands, 1 signals and 69632 bytes" in done.stdout
    return out


def play(example, folder, *plusargs):
    command = [example / "obj" / "Vdma_tb", f"+export={folder}", *plusargs]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=folder)


def flip_first_byte(path):
    first, rest = path.read_text().split("\n", 1)
    path.write_text(f"{first[:-1]}{int(first[-1], 16) ^ 1:x}\n{rest}")


# One test, so that only one worker builds the example.
@pytest.mark.full
def test_the_example(tmp_path, example):
    network = export(tmp_path / "network", "dma", *NETWORK)
    for stall in (0, 60):
        done = play(example, network, f"+stall={stall}")
        assert done.returncode == 0, done.stdout
        assert "PASS" in done.stdout
    for name, message in [("writes.txt", "step 0x0, address 0x0: writes.txt has"), ("signals.txt", "has t1")]:
        altered = shutil.copytree(example / "export", tmp_path / name)
        flip_first_byte(altered / name)
        done = play(example, altered)
        assert done.returncode != 0
        assert message in done.stdout

    # Sent with no regard to signals, updates overwrite what the engine has yet to read.
    hasty = export(tmp_path / "hasty", "dma", TRACES / "4_double_buffer.s")
    lines = [[step, packet, 0, *rest] for step, packet, _, *rest in rows(hasty / "commands.txt")]
    (hasty / "commands.txt").write_text("".join(" ".join(map("{:x}".format, line)) + "\n" for line in lines))
    done = play(example, hasty)
    assert done.returncode != 0
    assert "the C interface has" in done.stdout
