"""The presets of real chips, and the fit that makes them."""

import json
import re
from dataclasses import replace
from itertools import product
from statistics import mean

import numpy as np
import pytest

from fit import RANGES, fit_chip, probes, roofline_ms, weights_of
from harness import ROOT, hexlane, report
from measurements import Network, Row, read_rows
from networks import export
from simulator import Run

# Vector contexts and MiB of TCM, as published.
CHIPS = {"v68": (2, 2), "v73": (4, 8), "v75": (4, 8), "v79": (6, 8), "v81": (8, 8)}


@pytest.mark.parametrize("chip", CHIPS)
def test_every_value_is_marked_and_few_are_fitted(chip):
    lines = (ROOT / "configs" / f"{chip}.yaml").read_text().splitlines()
    values = [line for line in lines if re.match(r" *(?!version|extends)\w+: \S", line)]
    marks = [re.search(r"# (documented|measured|inferred|fitted)", line)[1] for line in values]
    assert 0 < marks.count("fitted") <= 6


@pytest.mark.parametrize("chip", CHIPS)
def test_a_preset_is_its_chip_and_computes_correctly(chip):
    machine, ranges = json.loads(hexlane("configs", chip, "--json").stdout), RANGES[chip]
    assert (machine["vector"]["contexts"], machine["tcm"]["kib"] / 1024) == CHIPS[chip]
    assert ranges.clock_mhz[0] <= machine["clock_mhz"] <= ranges.clock_mhz[1]
    assert ranges.gb_per_s[0] <= machine["dram"]["gb_per_s"] <= ranges.gb_per_s[1]
    assert machine["launch_us"] <= ranges.most_launch_us
    assert report("builtin:mobilenet_v2:image=64,classes=10", "--config", chip, "--check")["check"]["passed"]


def test_interpolation_is_linear_in_time():
    # 1/6 is a third of the way from 1/8 to 1/4, and 1/32 is half a step beyond 1/16.
    weights = weights_of((8, 4, 16), np.array([8.0, 6, 32]))
    np.testing.assert_allclose(weights, [[1, 0, 0], [2 / 3, 1 / 3, 0], [-0.5, 0, 1.5]], atol=1e-12)


def planted_chip():
    """Networks whose cycles are a sum of fixed, matrix and DRAM work, on a chip with known numbers."""

    def cycles(work, settings):
        bytes_a_cycle = settings["dram.gb_per_s"] * 1000 / settings["clock_mhz"]
        return work[0] + work[1] / settings["matrix.k"] + work[2] / bytes_a_cycle

    truth = {"clock_mhz": 1478, "launch_us": 63, "dram.gb_per_s": 30, "matrix.k": 10}
    rows, probed = [], []
    for work in product((1e4, 1e6), (1e5, 2e7), (1e5, 4e7)):
        latency = (cycles(work, truth) / truth["clock_mhz"] + truth["launch_us"]) / 1000
        rows.append(Row(Network(str(work), "", (), ()), "w8a8", "v73", latency))
        probed.append([Run(round(cycles(work, settings)), 0, 0, 0) for settings in probes("v73")])
    return truth, rows, probed


def test_the_fit_finds_planted_numbers():
    truth, rows, probed = planted_chip()
    assert truth.items() <= fit_chip(rows, probed)[""].items()


def test_a_network_has_no_say_in_its_own_fit():
    truth, rows, probed = planted_chip()
    # So far off that it outweighs all the others.
    rows[-1] = replace(rows[-1], latency_ms=rows[-1].latency_ms / 100)
    fits = fit_chip(rows, probed)
    assert truth.items() <= fits[rows[-1].network.name].items()
    assert not truth.items() <= fits[rows[0].network.name].items()


def test_the_roofline_predicts_a_chip_that_is_one():
    runs = [Run(0, 0, macs, size) for macs, size in product((10**8, 10**9, 10**10), (10**6, 10**7, 10**8))]
    latencies = [max(run.macs / 5e9, run.least_dram_bytes / 4e7) + 0.1 for run in runs]
    rows = [Row(Network(str(at), "", (), ()), "w8a8", "v73", ms) for at, ms in enumerate(latencies)]
    assert roofline_ms(rows, runs) == pytest.approx(latencies, rel=0.08)


@pytest.mark.full
def test_the_presets_still_agree_with_silicon(tmp_path, public_models):
    sample = {"mobilenet_v2", "resnet18", "squeezenet1_1"}
    rows = [
        row
        for row in read_rows(public_models.parent / "silicon/calibration.csv")
        if row.network.name in sample
    ]
    for network in {row.network for row in rows}:
        export(network, tmp_path / f"{network.name}.onnx")

    def error(row):
        options = (f"--config={row.preset}", f"--precision={row.precision}", "--timing-only")
        return abs(report(tmp_path / f"{row.network.name}.onnx", *options)["latency_ms"] / row.latency_ms - 1)

    assert mean(map(error, rows)) <= 0.2
