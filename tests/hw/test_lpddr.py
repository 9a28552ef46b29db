"""What LPDDR and the shared port sustain. Each single timing is tested in tests/isa/lpddr_test.cpp."""

import json

import pytest

from harness import TRACES, hexlane, report, settings_of, written

PINS = [("lpddr4x", 34.1), ("lpddr5", 25.6), ("lpddr5x", 67.2), ("lpddr5x", 76.8), ("lpddr5x", 84.8)]
BETWEEN_REFRESHES = 1 - (21 + 380 + 18) / 3906
READ, WRITE = "dma.start e0, r3, r0, r0\n", "dma.start e1, r4, r0, r0\n"


def settings(kind, pins, port=0):
    return [f"--set=dram.type={kind}", f"--set=dram.gb_per_s={pins}", f"--set=interconnect.gb_per_s={port}"]


def stream(folder, commands, *options, size=1 << 21):
    program = (
        f".data load\n.descriptor src=x, bytes={size}\nstore: .descriptor src=1 << 21, dst=y, bytes={size}\n"
        ".input x, u8, [1 << 21], at=0x41000000\n.output y, u8, [1 << 21], at=0x42000000\n"
        f"{{ mov r3, load; mov r4, store }}\n{commands}halt\n"
    )
    return report(written(folder, program), "--timing-only", *options)["dram"]["gb_per_s"]


@pytest.mark.parametrize(("kind", "pins"), PINS)
def test_streams_get_what_phones_are_seen_to(tmp_path, kind, pins):
    reads, both = (stream(tmp_path, one, *settings(kind, pins)) / pins for one in (READ, READ + WRITE))
    assert 0.85 < reads < BETWEEN_REFRESHES
    assert 0.7 < both < 0.95 * reads


def test_no_run_is_short_enough_to_escape_refresh(tmp_path):
    quick = ("--set=dram.latency_ns=0", "--set=interconnect.latency=1", "--set=dma.outstanding=4096")
    for size in range(1 << 15, 1 << 20, 1 << 15):
        rate = stream(tmp_path, READ, *settings("lpddr5x", 84.8), *quick, size=size)
        assert rate < BETWEEN_REFRESHES * 84.8


@pytest.mark.parametrize("commands", [READ, WRITE, READ + WRITE])
@pytest.mark.parametrize(("kind", "share"), [("none", 1), ("lpddr5x", BETWEEN_REFRESHES)])
def test_the_port_has_a_fractional_rate_for_both_directions(tmp_path, commands, kind, share):
    assert 0.99 < stream(tmp_path, commands, *settings(kind, 76.8, 33.3)) / (33.3 * share) <= 1


@pytest.mark.parametrize("mode", [(), ("--strict",)])
def test_a_stream_through_the_port_to_the_cycle(mode):
    # The port passes a burst in 64 / 5 = 12.8 cycles. As dram_stream.s, but:
    #   the descriptor takes 13 cycles more, so the first request arrives in   195
    #   512 bursts pass by 195 + 6,553.6                                       6,749
    #   the last request's two bursts take 4 each; latency 80, and 22 to TCM   6,859
    trace = TRACES / "timing" / "dram_stream.s"
    assert report(trace, *settings_of(trace), "--set=interconnect.gb_per_s=5", *mode)["cycles"] == 6859


@pytest.mark.parametrize("machine", [("lpddr5x", 76.8), ("lpddr5x", 76.8, 20.5), ("none", 76.8, 20.5)])
def test_cores_share_it_and_the_modes_estimate_and_floor_agree(machine):
    run = ("builtin:gemm:64x2048x1024", "--timing-only", "--set=cores=2", *settings(*machine))
    fast = report(*run)
    assert report(*run, "--strict")["cycles"] == fast["cycles"]
    assert fast["estimated_cycles"] == pytest.approx(fast["cycles"], rel=0.05)
    sustained = machine[-1] * (1 if machine[0] == "none" else BETWEEN_REFRESHES)
    assert fast["dram"]["gb_per_s"] < fast["dram"]["sustained_gb_per_s"] == pytest.approx(sustained)
    assert fast["floor"]["memory_cycles"] == round(fast["floor"]["dram_bytes"] * 1.478 / sustained)


@pytest.mark.parametrize(("kind", "pins"), [*PINS, ("lpddr5x", 136)])
def test_auto_follows_the_type(kind, pins):
    dram = json.loads(hexlane("configs", "--json", *settings(kind, pins)).stdout)["dram"]
    bits = {25.6: 32, 136: 128}.get(pins, 64)
    assert (dram["channels"], dram["row_miss_ns"]) == (bits // 16, 36)
    assert dram["banks"] == (8 if kind == "lpddr4x" else 16)
