"""Verilating on first use: the cache, a user's own block, its errors, waves and coverage."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, TRACES, hexlane, refusal, report

ADD = TRACES / "1_vector_add.s"
FIXTURES = Path(__file__).parent / "rtl"
BUILDING = "building the tcm block"


class OwnTcm:
    """A folder with a user's TCM, and a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.source = Path(shutil.copy(FIXTURES / "plain_tcm.sv", folder))
        (folder / "include").mkdir()
        self.flip(0)
        (folder / "tcm.f").write_text("+incdir+include\nplain_tcm.sv\n")
        (folder / "own.yaml").write_text("extends: tiny\nrtl:\n  tcm: {top: plain_tcm, files: [tcm.f]}\n")
        self.command = ("run", ADD, "--config", folder / "own.yaml", "--rtl", "tcm")

    def flip(self, bits, folder="include"):
        (self.folder / folder / "flip.svh").write_text(f"localparam logic [7:0] Flip = {bits};\n")

    def run(self, *arguments, status=0):
        return hexlane(*self.command, *arguments, status=status)

    def start(self):
        return subprocess.Popen(
            [PROGRAM, *self.command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )


@pytest.fixture
def own(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HEXLANE_CACHE", str(tmp_path_factory.getbasetemp() / "a cache"))
    return OwnTcm(tmp_path)


@pytest.fixture
def no_tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HEXLANE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def read_waves(tmp_path_factory):
    """A function from an FST file to each signal's values by time."""
    root = subprocess.check_output(["verilator", "--getenv", "VERILATOR_ROOT"], text=True).strip()
    library = Path(root) / "include" / "gtkwave"
    printer = tmp_path_factory.mktemp("fst") / "print_fst"
    sources = [FIXTURES / "print_fst.c", *(library / name for name in ("fstapi.c", "fastlz.c", "lz4.c"))]
    options = ["-w", "-D_GNU_SOURCE", '-DFST_CONFIG_INCLUDE="fst_config.h"', f"-I{library}"]
    subprocess.run(["cc", *options, *sources, "-lz", "-pthread", "-o", printer], check=True)

    def read(path):
        signals = {}
        for line in subprocess.check_output([printer, path], text=True).splitlines():
            time, name, *_, value = line.split()
            signals.setdefault(name, {})[int(time)] = value
        return signals

    return read


def test_tiny_is_built_in(no_tools, tmp_path):
    figures = report(ADD, "--config", "tiny", "--rtl", "all")
    assert (figures["rtl"], figures["mode"]) == (["vector", "matrix", "dma", "tcm"], "strict")
    assert not (tmp_path / "cache").exists()


def test_another_machine_says_how_to_get_verilator(no_tools):
    message = refusal("run", ADD, "--config", "tiny", "--set", "tcm.banks=2", "--rtl", "tcm")
    assert "apt-get install verilator" in message


def test_the_summary_names_the_blocks():
    assert "RTL      tcm, in lock step" in hexlane("run", ADD, "--config", "tiny", "--rtl", "tcm").stdout
    assert report(ADD, "--config", "tiny")["rtl"] == []


def test_an_opcode_that_the_block_lacks_is_refused():
    command = ("run", ADD, "--config", "tiny", "--rtl", "dma", "--set")
    assert "`dma.signal` is not among rtl.dma.opcodes" in refusal(*command, "rtl.dma.opcodes=dma.[sw][ta]*")
    hexlane(*command, "rtl.dma.opcodes=dma.*")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rtl scalar", "'scalar' is not an RTL block"),
        ("--rtl tcm,", "'' is not an RTL block"),
        ("--rtl tcm --timing-only", "excludes"),
        ("--rtl tcm --back-pressure 1", "below 1"),
        ("--rtl tcm --back-pressure nan", "below 1"),
        ("--wave w.fst", "requires --rtl"),
        ("--rtl tcm --wave w.fst --wave-cycles 9:3", "FROM below TO"),
        ("--rtl tcm --wave .", "it is a folder"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    assert message in refusal("run", ADD, "--config", "tiny", *arguments.split())


@pytest.mark.full
def test_the_cache_follows_the_contents_of_an_included_file(own):
    assert BUILDING in own.run().stderr
    own.source.touch()
    assert BUILDING not in own.run().stderr
    own.flip(1)
    edited = own.run(status=1).stderr
    assert BUILDING in edited
    assert "RTL mismatch" in edited
    own.flip(0)
    assert BUILDING not in own.run().stderr


@pytest.mark.full
def test_a_new_file_that_hides_an_included_one_is_seen(own):
    own.flip(0, ".")
    (own.folder / "include" / "flip.svh").unlink()
    own.run()
    own.flip(1)
    assert "RTL mismatch" in own.run(status=1).stderr


@pytest.mark.full
def test_waves_do_not_replace_an_included_file(own):
    included = own.folder / "include" / "flip.svh"
    before = included.read_text()
    assert "--wave would replace" in own.run("--wave", included, status=2).stderr
    assert included.read_text() == before


@pytest.mark.full
def test_runs_at_once_build_once_after_a_killed_build(own):
    with own.start() as victim:
        assert any(BUILDING in line for line in victim.stderr)
        os.killpg(victim.pid, signal.SIGKILL)
    runs = [own.start() for _ in range(3)]
    messages = [run.communicate(timeout=600)[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], messages
    assert sum(f"hexlane: {BUILDING}" in message for message in messages) == 1


@pytest.mark.full
def test_what_the_rtl_prints_and_its_fatal_errors_reach_the_user(own):
    done = own.run("--json")
    assert json.loads(done.stdout)["rtl"] == ["tcm"]
    assert "plain_tcm has finished" in done.stderr
    stopped = own.run("--set", "rtl.tcm.plusargs=[give_up]", status=1).stderr
    assert BUILDING not in stopped
    assert "given up" in stopped
    assert re.search(r"core0_tcm stopped the run .*plain_tcm\.sv:\d+", stopped)


@pytest.mark.full
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("defines=[NO_GRANT]", r"lacks the \d+-bit output gnt_o"),
        ("parameters={Ports: 3}", r"req_i is a 3-bit input, but on this machine it must be a \d+-bit input"),
        ("parameters={Lanes: 3}", "not found in the design: Lanes"),
        ("top=", "no module 'hexlane_tcm'; rtl.tcm.top names"),
    ],
)
def test_a_block_that_does_not_fit_is_refused(own, setting, message):
    assert re.search(message, refusal(*own.command, "--set", f"rtl.tcm.{setting}"))


@pytest.mark.full
def test_a_syntax_error_has_its_file_and_line(own):
    own.flip("1 +")
    assert f"{own.folder}/include/flip.svh:1:" in refusal(*own.command)


@pytest.mark.full
def test_a_cache_that_cannot_be_made_is_refused(own, monkeypatch):
    monkeypatch.setenv("HEXLANE_CACHE", str(own.source))
    assert "HEXLANE_CACHE chooses another folder" in refusal(*own.command)


@pytest.mark.full
def test_waves_end_with_the_wrong_value(own, read_waves):
    own.flip(1)
    wave = own.folder / "new" / "run.fst"
    message = own.run("--wave", wave, status=1).stderr
    port, lane, byte = re.search(r"port (\d+) .*: lane (\d+) .* RTL gave (\w+)", message).groups()
    waves = read_waves(wave)
    valid, data = (waves[f"core0_tcm.{name}"].popitem()[1] for name in ("rvalid_o", "rdata_o"))
    assert int(valid, 2) >> int(port) & 1
    assert int(data, 2) >> (int(port) * len(data) // len(valid) + 8 * int(lane)) & 255 == int(byte, 16)


@pytest.mark.full
def test_all_blocks_share_one_file_of_waves_and_one_of_coverage(tmp_path, read_waves):
    wave, coverage = tmp_path / "run.fst", tmp_path / "coverage.dat"
    command = ("run", ADD, "--config", "tiny", "--rtl", "dma,tcm", "--wave", wave, "--coverage", coverage)
    assert "is not written" in hexlane(*command, "--wave-cycles", "900000:").stderr
    assert not wave.exists()
    hexlane(*command, "--wave-cycles", "100:200")
    waves = read_waves(wave)
    clock = {time: "0" if time % 1000 else "1" for time in range(100_000, 200_000, 500)}
    assert waves["core0_tcm.clk_i"] == waves["core0_dma0.clk_i"] == clock
    reached = set(re.findall(r"\x01f\x02([^\x01]+).* [1-9]\d*$", coverage.read_text(), re.MULTILINE))
    assert {Path(file).parent.name for file in reached} >= {"dma", "tcm"}
    assert all((ROOT / file).exists() for file in reached if "/" in file)
