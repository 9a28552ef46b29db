"""The constrained-random generator, and what it finds in the RTL."""

import re
import shlex
import subprocess

import pytest

from harness import PROGRAM, ROOT, hexlane, refusal

BLOCKS = ["vector", "matrix", "dma", "tcm"]
STRESS = ("rtl", "stress", "--config", "tiny")


def programs(folder, *arguments):
    """The texts of the programs that are drawn, without the comments that name them."""
    hexlane(*STRESS, "--model-only", "--keep", "--out", folder, "--programs", 2, *arguments)
    return [re.sub(r"(?m)^#.*\n", "", path.read_text()) for path in sorted(folder.glob("*.s"))]


def unit_mnemonics(texts):
    return set(re.findall(r"(?:^ +|[{;] )((?:v|q|mx\.|dma\.)[\w.]+)", "".join(texts), re.M))


def reached(output, block, what):
    return tuple(map(int, re.search(rf"^{block}: .*?(\d+) of (\d+) {what}", output, re.M).groups()))


def test_the_seed_decides_the_programs(tmp_path):
    first = programs(tmp_path / "first", "--seed", 1)
    assert programs(tmp_path / "again", "--seed", 1) == first
    assert len({*first, *programs(tmp_path / "other", "--seed", 2)}) == 4


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "tcm.kib=1 vector.bytes=256 tcm.bank_bytes=1024",
        "cores=3 dma.engines=8 dma.queue_depth=1 matrix.queue_depth=1",
        "scalar.threads=1 vector.contexts=1 matrix.m=1 matrix.n=1 matrix.k=1 matrix.accumulator_tiles=1",
        "matrix.m=128 matrix.n=24 matrix.k=3 tcm.banks=1 dma.burst_bytes=4096",
    ],
)
def test_programs_are_legal_on_any_machine_and_hold_every_opcode(settings):
    output = hexlane(
        *STRESS, "--model-only", "--programs", 10, *[f"--set={s}" for s in settings.split()]
    ).stdout
    assert output.startswith("10 of 10 programs passed on the model alone")
    assert "not reached" not in output


def test_opcodes_are_drawn_by_name_and_pattern(tmp_path):
    used = unit_mnemonics(programs(tmp_path, "--opcodes", "vadd.?,vror", "--opcodes", "vst"))
    for_operands = {"vld", "vldu", "dma.start", "dma.signal", "dma.wait"}
    assert used - for_operands == {"vadd.b", "vadd.h", "vadd.w", "vror", "vst"}


def test_only_the_opcodes_that_a_block_supports_are_used(tmp_path):
    supported = {"vldu", "vmpy.h", "mx.set", "mx.mac", "mx.raw", "mx.signal"}
    texts = programs(
        tmp_path,
        "--set=rtl.vector.opcodes=[vldu, vmpy.h]",
        "--set=rtl.matrix.opcodes=[mx.set, mx.mac, mx.raw, mx.signal]",
    )
    assert {name for name in unit_mnemonics(texts) if not name.startswith("dma.")} == supported


def test_opcodes_that_were_not_reached_are_named():
    output = hexlane(
        *STRESS, "--model-only", "--programs", 1, "--block", "vector", "--set=vector.issue_interval=16"
    )
    count, drawn = reached(output.stdout, "vector", "opcodes")
    assert len(re.search(r"not reached: (.*)", output.stdout)[1].split()) == drawn - count > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--block", "scalar"], "'scalar' is not an RTL block"),
        (["--block", ""], "--block names no block"),
        (["--opcodes", "vadd.ww"], "no instruction matches 'vadd.ww'; did you mean 'vadd.w'?"),
        (["--block", "dma", "--opcodes", "vadd.w"], "leaves no instruction for the blocks"),
        (["--opcodes", "vror", "--set=rtl.vector.opcodes=[vld]"], "'vror' is not supported"),
        (["--set=rtl.dma.opcodes=[dma.start]"], "leaves out dma.signal"),
        (["--programs", "0"], "--programs"),
        (["--back-pressure", "1"], "at least 0 and below 1"),
        (["--back-pressure", "some"], "a number or 'random'"),
        (["--model-only", "--coverage", "lines.dat"], "excludes"),
        (["--out", ROOT / "README.md"], "README.md"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    assert message in refusal(*STRESS, *arguments)


@pytest.mark.parametrize("block", [*BLOCKS, "all"])
def test_the_built_in_blocks_pass(block, tmp_path):
    output = hexlane(*STRESS, "--block", block, "--programs", 4, "--out", tmp_path).stdout
    assert output.startswith("4 of 4 programs passed in lock step")
    assert not any(tmp_path.iterdir())


@pytest.mark.full
@pytest.mark.parametrize("block", BLOCKS)
def test_every_opcode_and_nine_tenths_of_the_lines_are_reached(block, tmp_path):
    lines = tmp_path / "lines.dat"
    output = hexlane(*STRESS, "--block", block, "--coverage", lines, "--out", tmp_path).stdout
    count, drawn = reached(output, block, "opcodes")
    assert count == drawn > 0
    count, total = reached(output, block, "lines")
    assert count >= 0.9 * total > 0
    annotate = ["verilator_coverage", "--annotate-all", "--annotate", tmp_path / "annotated", lines]
    subprocess.run(annotate, cwd=ROOT, check=True, capture_output=True)
    assert any((tmp_path / "annotated").glob(f"hexlane_{block}*.sv"))


@pytest.mark.full
def test_a_failure_leaves_a_small_program_that_replays_it(tmp_path):
    bank = (ROOT / "hw/rtl/tcm/hexlane_tcm_bank.sv").read_text()
    (tmp_path / "hexlane_tcm_bank.sv").write_text(bank.replace("if (be_i[at])", "if (be_i[at] || at == 5)"))
    (tmp_path / "wrong.yaml").write_text("version: 1\nextends: tiny\nrtl.tcm.files: [hexlane_tcm_bank.sv]\n")
    out = tmp_path / "with a space"
    found = hexlane(
        "rtl", "stress", "--config", tmp_path / "wrong.yaml", "--block", "tcm", "--out", out, status=1
    )

    (left,) = out.iterdir()
    lines = left.read_text().splitlines()
    assert len(lines) < 60
    name, *arguments = shlex.split(lines[0].removeprefix("# "))
    assert name == PROGRAM.name
    assert lines[0].removeprefix("# ") in found.stdout
    assert found.stderr.endswith(hexlane(*arguments, status=1).stderr)
    hexlane("run", left, "--config", "tiny", "--rtl", "tcm")
