"""Lock step must catch and locate bugs in copies of the RTL, on programs that know nothing of them.

Each block is built once, with all of its bugs in it, and a plusarg switches one on.
"""

import re
from dataclasses import dataclass

import pytest

from harness import ROOT, hexlane

pytestmark = pytest.mark.full

RTL = ROOT / "hw" / "rtl"
VALUES = r"expected 0x[0-9a-f]+, RTL gave 0x[0-9a-f]+"


@dataclass
class Bug:
    name: str
    file: str
    right: str  # An expression that stands once in the file.
    wrong: str
    instruction: str  # What the message must name, as patterns.
    finding: str

    @property
    def block(self):
        return self.file.split("/")[0]


BUGS = [
    Bug(
        "vector_rounding",
        "vector/hexlane_vector_multiplier_pkg.sv",
        "product[16:1] + 16'(product[0])",
        "product[16:1]",
        r"vmpy\.h\.rnd\.sat",
        rf"lane \d+.*{VALUES}",
    ),
    Bug(
        "vector_saturation",
        "vector/hexlane_vector_alu_pkg.sv",
        "saturated(format, subtracts, above, sum)",
        "sum",
        r"v(add|sub)\.\w+\.sat",
        rf"lane \d+.*{VALUES}",
    ),
    Bug(
        "lane_swap",
        "vector/hexlane_vector_permuter.sv",
        "{word[23:16], word[7:0]}",
        "{word[7:0], word[23:16]}",
        r"v(packe|deal)\.b",
        rf"lane \d+.*{VALUES}",
    ),
    Bug(
        "missed_load_hazard",
        "vector/hexlane_vector_scoreboard.sv",
        "(reads_i & Registers'(still_awaited))",
        "Registers'(0)",
        r"v\w+",
        VALUES,
    ),
    Bug(
        "matrix_rounding",
        "matrix/hexlane_matrix_result_pkg.sv",
        "sum - (112'd1 << 30)",
        "sum + (112'd1 << 30)",
        r"mx\.store",
        rf"row \d+, column \d+.*{VALUES}",
    ),
    Bug(
        "matrix_saturation",
        "matrix/hexlane_matrix_result_pkg.sv",
        "~greatest",
        "-greatest",
        r"mx\.(store|raw)",
        rf"row \d+, column \d+.*{VALUES}",
    ),
    Bug(
        "missed_accumulator_hazard",
        "matrix/hexlane_matrix_sequencer.sv",
        "(!opens || sums_number - stores_drained_i < 32'd2)",
        "1'b1",
        r"mx\.(store|raw)",
        rf"row \d+, column \d+.*{VALUES}",
    ),
    Bug(
        "early_signal",
        "matrix/hexlane_matrix_signals.sv",
        "hexlane_matrix_pkg::has_reached(stores_landed_i, stores_before)",
        "1'b1",
        r"mx\.(store|raw)",
        r"it signals t\d+, but \d+ bytes are not written",
    ),
    Bug(
        "dma_stride",
        "dma/hexlane_dma_walker.sv",
        "source_strides[32*axis+:32]",
        "source_strides[31:0]",
        r"dma\.start",
        rf"run \d+.*{VALUES}|asks for address 0x[0-9a-f]+, which is out of range",
    ),
    Bug(
        "dropped_handshake",
        "dma/hexlane_dma_axi_writer.sv",
        "(address_sent_q || awready_i)",
        "1'b1",
        r"dma\.start",
        r"handshake violation: axi_aw",
    ),
    Bug(
        "stray_write",
        "dma/hexlane_dma_axi_writer.sv",
        "strobes[0+:BurstBytes]",
        "strobes[0+:BurstBytes] | strobes[0+:BurstBytes] << 1",
        r"dma\.start",
        rf"stray write|{VALUES}",
    ),
    Bug(
        "dma_hang",
        "dma/hexlane_dma_ledger.sv",
        "in_flight <= issued_since",
        "1'b0",
        r"dma\.signal",
        r"it hangs.*it has not signalled",
    ),
    Bug(
        "byte_enable",
        "tcm/hexlane_tcm_bank.sv",
        "be_i[at]",
        "be_i[at] && at != 5",
        r"\w+",
        rf"lane 5 .* in bank \d+: {VALUES}",
    ),
]


@pytest.fixture(scope="session")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    texts = {bug.file: (RTL / bug.file).read_text() for bug in BUGS}
    for bug in BUGS:
        assert texts[bug.file].count(bug.right) == 1, bug.name
        either = f'($test$plusargs("{bug.name}") ? {bug.wrong} : {bug.right})'
        texts[bug.file] = texts[bug.file].replace(bug.right, either)
    for file, text in texts.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)
    return folder


def stress(copies, block, plusarg, folder):
    files = ", ".join(sorted(map(str, (copies / block).iterdir())))
    settings = (f"--set=rtl.{block}.files=[{files}]", f"--set=rtl.{block}.plusargs=[{plusarg}]")
    options = ("--config=tiny", f"--block={block}", f"--out={folder}")
    return hexlane("rtl", "stress", *options, *settings, status=0 if plusarg == "no_bug" else 1)


@pytest.mark.parametrize("block", sorted({bug.block for bug in BUGS}))
def test_bugs_are_caught_and_located(copies, tmp_path, block):
    stress(copies, block, "no_bug", tmp_path)
    for bug in (bug for bug in BUGS if bug.block == block):
        message = stress(copies, block, bug.name, tmp_path).stderr
        place = rf"RTL mismatch at cycle \d+, .*packet \d+ [^`]*`[^`]*\b{bug.instruction}"
        assert re.search(place, message), f"{bug.name}: {message}"
        assert re.search(bug.finding, message), f"{bug.name}: {message}"
