"""--iterations: what later launches find in memory, and what that saves."""

import numpy as np
import pytest

from harness import hexlane, refusal, report, without_host

GEMM = "builtin:gemm:m=8,n=512,k=1024"
WEIGHTS = 512 * 1024
NETWORK = "builtin:mobilenet_v2:image=32,classes=10"

# The first launch sets a word of TCM to 100, and every launch adds 1 to it.
COUNTER = """
.output count, i32, [1]
.entry first, again=later
first:
  mov r3, 100
  st.w [0], r3
later:
  ld.w r3, [0]
  mov r3, r3 + 1
  st.w [0], r3
  st.w [count], r3
  halt
"""


def figures_of(run):
    return {key: run[key] for key in ("cycles", "floor", "dram", "tcm", "units", "layers")}


def test_a_plain_run_is_one_launch():
    run = report(GEMM, "--timing-only")
    launch = {"cycles": run["cycles"], "latency_ms": run["latency_ms"]}
    assert run["iterations"] == {
        "count": 1,
        "simulated": 1,
        "first": launch,
        "steady": launch,
        "resident_bytes": 0,
    }


def test_later_launches_start_at_again_and_find_what_was_left(tmp_path):
    (tmp_path / "counter.s").write_text(COUNTER)
    run = report(tmp_path / "counter.s", "--iterations", 5, "--out", tmp_path)
    assert np.load(tmp_path / "outputs" / "count.npy") == [105]
    assert run["iterations"]["simulated"] == 5
    assert run["packets"] == 5


def test_weights_that_fit_cross_dram_only_once():
    run = report(GEMM, "--iterations", 1000, "--check", "--set=launch_us=10")
    iterations = run["iterations"]
    assert (iterations["count"], iterations["simulated"]) == (1000, 2)
    assert WEIGHTS <= iterations["resident_bytes"] < 1.05 * WEIGHTS
    assert run["floor"]["dram_bytes"] == 8 * 1024 + 8 * 512
    assert run["dram"]["read_bytes"] < WEIGHTS / 16
    # At 50 GB/s and 1,478 MHz, the weights alone take 15,498 cycles.
    assert iterations["first"]["cycles"] > 15_498 > iterations["steady"]["cycles"] == run["cycles"]
    assert iterations["first"]["latency_ms"] == pytest.approx(iterations["first"]["cycles"] / 1478e3 + 0.01)


def test_weights_that_do_not_fit_cross_it_every_time():
    run = report(GEMM, "--iterations", 2, "--check", "--set=tcm.kib=256")
    assert run["dram"]["read_bytes"] > WEIGHTS
    assert run["cycles"] > run["floor"]["memory_cycles"] > 15_498


@pytest.mark.parametrize("cores", [1, 4])
@pytest.mark.parametrize("kib", [64, 1024, 8192])
def test_the_steady_state_is_right_and_no_slower(cores, kib):
    machine = (f"--set=cores={cores}", f"--set=tcm.kib={kib}")
    run = report(NETWORK, *machine, "--iterations", 3, "--check")
    assert run["check"]["passed"]
    assert figures_of(report(NETWORK, *machine, "--iterations", 3, "--timing-only")) == figures_of(run)
    assert (
        run["floor"]["cycles"] <= run["cycles"] <= 1.01 * report(NETWORK, *machine, "--timing-only")["cycles"]
    )


def test_a_saved_program_keeps_its_constants(tmp_path):
    hexlane("compile", GEMM, "--iterations", 2, "-o", tmp_path / "a.hlx")
    hexlane("disasm", tmp_path / "a.hlx", "-o", tmp_path / "a.s")
    hexlane("asm", tmp_path / "a.s", "-o", tmp_path / "b.hlx")
    assert "again=" in (tmp_path / "a.s").read_text()
    direct = report(GEMM, "--iterations", 9, "--out", tmp_path / "direct")
    expected = tmp_path / "direct" / direct["outputs"][0]["file"]
    for name in ("a.hlx", "b.hlx"):
        saved = without_host(report(tmp_path / name, "--iterations", 9, "--expect", expected))
        assert figures_of(saved) == figures_of(direct)
        assert saved["iterations"]["simulated"] < 9
    assert report(tmp_path / "a.hlx")["cycles"] == direct["iterations"]["first"]["cycles"]


def test_what_cannot_be_repeated_is_refused():
    assert "--iterations" in refusal("run", GEMM, "--iterations", 0)
    assert "--layer cannot go with --iterations" in refusal("run", GEMM, "--iterations", 2, "--layer", "x")
