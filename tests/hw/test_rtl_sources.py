"""What goes into a block: the generated packages, the config's rtl section, and .f lists."""

import json
import re
import shlex
import subprocess

import pytest

from harness import ROOT, hexlane, refusal

OWN = ROOT / "hw" / "rtl"
BLOCKS = ["vector", "matrix", "dma", "tcm"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def listed(folder, config, block, *arguments):
    hexlane("rtl", "sources", "--config", config, "--block", block, "--out", folder / "out", *arguments)
    return shlex.split((folder / "out" / f"{block}.f").read_text())


def parameters(package):
    found = re.findall(r"parameter .*?(\w+) = (\d+'h)?(\w+);", package.read_text())
    return {name: int(digits, 16 if base else 10) for name, base, digits in found}


def test_the_packages_repeat_the_table_and_the_machine(tmp_path):
    listed(tmp_path, "tiny", "matrix", "--set", "matrix.accumulator_tiles=3")
    described = json.loads(hexlane("configs", "tiny", "--json").stdout)
    isa = parameters(tmp_path / "out" / "hexlane_isa_pkg.sv")
    opcodes = {value for name, value in isa.items() if re.match("Op[A-Z]", name)}
    assert opcodes == {row["opcode"] for row in described["instructions"].values()}
    assert (isa["OpMxMac"], isa["MxRowsY"], isa["MxResetScales"]) == (0x51, 1, 2**32 - 1)
    machine = parameters(tmp_path / "out" / "matrix" / "hexlane_machine_pkg.sv")
    assert machine["MatrixAccumulatorTiles"] == 3
    assert "VectorBytes" not in machine


def test_lists_nest_and_each_path_is_relative_to_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR", str(tmp_path / "vendor"))
    write(
        tmp_path,
        {
            "ip/parent.yaml": "extends: tiny\nrtl:\n  tcm:\n    files: all.f\n    defines: {LOST: 1}\n",
            "ip/all.f": '\ufeff// All.\r\n+define+A=1+B /* two\r\nlines */ -f sub/more.f \\\r\n"my top.sv"',
            "ip/sub/more.f": "# More.\n+incdir+../inc+\n-y ${VENDOR}\n-GDepth=2\npart.sv\n../sub/part.sv\n",
            "ip/sub/part.sv": "",
            "ip/my top.sv": "",
            "ip/inc/x.svh": "",
            "vendor/cell.v": "",
            "child.yaml": "extends: ip/parent.yaml\nrtl.tcm: {top: mine, defines: [A=2]}\n",
        },
    )
    words = listed(tmp_path, tmp_path / "child.yaml", "tcm")
    assert words[:2] == ["--top-module", "mine"]
    assert [word for word in words if word[:2] in ("-D", "-G")] == ["-DA=2", "-DB", "-GDepth=2"]
    folders = [words[at + 1] for at, word in enumerate(words) if word == "-y"]
    assert folders == [f"{tmp_path}/ip/inc", f"{tmp_path}/vendor", f"{OWN}/tcm", f"{OWN}/common"]
    files = [word for word in words if word.endswith(".sv")]
    assert files[0].endswith("hexlane_isa_pkg.sv")
    assert [file for file in files if "_pkg" not in file] == [
        f"{tmp_path}/ip/sub/part.sv",
        f"{tmp_path}/ip/my top.sv",
    ]


def test_a_namesake_replaces_one_file_of_hexlanes_block(tmp_path):
    write(tmp_path, {"hexlane_tcm_bank.sv": "", "other.sv": ""})
    words = listed(tmp_path, "tiny", "tcm", "--set", f"rtl.tcm.files={tmp_path}/hexlane_tcm_bank.sv")
    assert words[-2:] == [f"{tmp_path}/hexlane_tcm_bank.sv", f"{OWN}/tcm/hexlane_tcm.sv"]
    words = listed(tmp_path, "tiny", "tcm", "--set", f"rtl.tcm.files={tmp_path}/other.sv")
    assert f"{OWN}/tcm/hexlane_tcm.sv" not in words


def test_only_the_blocks_in_use_need_their_files(tmp_path):
    assert listed(tmp_path, "tiny", "tcm", "--set", "rtl.dma.files=absent.sv")


@pytest.mark.parametrize(
    ("section", "file_list", "message"),
    [
        ("yes", "", "own.yaml:2: rtl needs a mapping"),
        ("{scalar: {top: x}}", "", "'scalar' is not an RTL block"),
        ("{dma: {file: a.sv}}", "", "did you mean 'rtl.dma.files'"),
        ("{dma: {top: a, top: b}}", "", "rtl.dma.top is set twice"),
        ("{dma: {top: [a, b]}}", "", "the name of one module"),
        ("{dma: {files: [[a.sv]]}}", "", "item 1 is not a single value"),
        ("{dma: {files: b.sv}}", "", "own.yaml:2: rtl.dma.files: there is no file"),
        ("{dma: {include_folders: a.sv}}", "", "there is no folder"),
        ("{dma: {defines: [A B]}}", "", "'A B' is not a SystemVerilog name"),
        ("{dma: {parameters: [Depth]}}", "", "Depth needs a value"),
        ("{dma: {opcodes: [mx.mac]}}", "", "'mx.mac' is no instruction of the dma block"),
        ("{tcm: {opcodes: []}}", "", "the TCM has no instructions"),
        ("{dma: {files: a.f}}", "// Nothing.", "name no source file"),
        ("{dma: {files: a.f}}", "a.sv\nb.sv", "a.f:2: there is no file"),
        ("{dma: {files: a.f}}", "-f ./a.f", "includes itself"),
        ("{dma: {files: a.f}}", "a.sv -f", "-f needs a value"),
        ("{dma: {files: a.f}}", "\n--exe", "a.f:2: '--exe' is not among"),
        ("{dma: {files: a.f}}", "$HEXLANE_UNSET/a.sv", "HEXLANE_UNSET is not set"),
        ("{dma: {files: a.f}}", "/* a.sv", "comment does not end"),
        ("{dma: {files: a.f}}", '"a.sv', "quotation does not end"),
    ],
)
def test_a_bad_section_or_list_is_refused(tmp_path, section, file_list, message):
    write(tmp_path, {"own.yaml": f"extends: tiny\nrtl: {section}\n", "a.f": file_list, "a.sv": ""})
    assert message in refusal("rtl", "sources", "--config", tmp_path / "own.yaml", "--out", tmp_path / "out")


def elaborate(files, top):
    script = f"hierarchy -check -top {top}; proc; check -assert; select -assert-none t:$*latch* t:$sr"
    command = ["yosys", "-q", "-f", "verilog -sv -defer", "-p", script, *files]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


@pytest.mark.full
@pytest.mark.parametrize("block", BLOCKS)
def test_yosys_elaborates_each_block_without_latches(tmp_path, block):
    done = elaborate(listed(tmp_path, "tiny", block), f"hexlane_{block}")
    assert done.returncode == 0, done.stderr


@pytest.mark.full
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("always @* if (a) y = b;", "selection is not empty"),
        ("logic loose; assign y = a & loose;", "check -assert"),
        ("assign y = a ^ y;", "check -assert"),
    ],
)
def test_yosys_would_find_a_latch_a_loose_wire_or_a_loop(tmp_path, body, message):
    write(tmp_path, {"bad.sv": f"module bad (input logic a, b, output logic y); {body} endmodule"})
    done = elaborate([tmp_path / "bad.sv"], "bad")
    assert done.returncode != 0
    assert message in done.stderr
