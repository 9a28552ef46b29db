"""Chooses a chip's numbers by trying every combination of them on cycles interpolated from a few runs."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from measurements import Row
from simulator import Run, Settings

Floats = NDArray[np.float64]

PROBE_CLOCK_MHZ = 1500
PROBE_PASSES_FP16 = 3
STEPS = 24  # Across each range of a real number.


@dataclass(frozen=True)
class Ranges:
    """What is plausible: bandwidth up to the rate of the pins, a launch up to the quickest job known."""

    clock_mhz: tuple[float, float]
    gb_per_s: tuple[float, float]
    most_launch_us: float
    depths: tuple[int, ...] = (8, 6, 10, 11, 12, 16)
    passes_fp16: tuple[int, ...] = (2, 3, 4)


RANGES = {
    "v68": Ranges((700, 1400), (8, 25.6), 560, depths=(2, 3, 4, 6, 8), passes_fp16=()),
    "v73": Ranges((1000, 1478), (30, 67.2), 63),
    "v75": Ranges((1200, 1800), (35, 76.8), 56),
    "v79": Ranges((1200, 2200), (40, 84.8), 46),
    "v81": Ranges((1200, 2400), (40, 84.8), 41),
}


def probe_axes(preset: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Values of matrix.k, and of DRAM's bytes a cycle. The middle ones come first, and are compiled for."""
    return ((4, 2, 8), (16, 8, 32)) if preset == "v68" else ((8, 4, 16), (36, 18, 72))


def probes(preset: str) -> list[Settings]:
    return [
        {
            "clock_mhz": PROBE_CLOCK_MHZ,
            "launch_us": 0,
            "dram.gb_per_s": bytes_a_cycle * PROBE_CLOCK_MHZ / 1000,
            "matrix.k": depth,
            "matrix.passes_fp16": PROBE_PASSES_FP16,
        }
        for depth, bytes_a_cycle in product(*probe_axes(preset))
    ]


def weights_of(points: tuple[int, ...], rates: Floats) -> Floats:
    """For interpolation that is linear in the time that work takes, and carries on past the ends."""
    known = 1 / np.array(points, float)
    order = np.argsort(known)
    times = 1 / rates
    upper = np.clip(np.searchsorted(known[order], times), 1, len(points) - 1)
    below, above = order[upper - 1], order[upper]
    share = (times - known[below]) / (known[above] - known[below])
    weights = np.zeros((len(rates), len(points)))
    weights[np.arange(len(rates)), below] = 1 - share
    weights[np.arange(len(rates)), above] = share
    return weights


def every_combination(axes: dict[str, Floats]) -> dict[str, Floats]:
    return dict(zip(axes, (grid.ravel() for grid in np.meshgrid(*axes.values())), strict=True))


def candidates(preset: str) -> dict[str, Floats]:
    ranges = RANGES[preset]
    axes = {
        "clock_mhz": np.geomspace(*ranges.clock_mhz, STEPS).round(),
        "launch_us": np.linspace(0, ranges.most_launch_us, 8).round(),
        "dram.gb_per_s": np.geomspace(*ranges.gb_per_s, STEPS).round(1),
        "matrix.k": np.array(ranges.depths, float),
    }
    if ranges.passes_fp16:
        axes["matrix.passes_fp16"] = np.array(ranges.passes_fp16, float)
    return every_combination(axes)


def estimate_ms(row: Row, probed: list[Run], tried: dict[str, Floats]) -> Floats:
    depths, bandwidths = probe_axes(row.preset)
    cycles = np.array([run.cycles for run in probed], float).reshape(len(depths), len(bandwidths))
    rate = tried["matrix.k"]
    if row.precision == "fp16":
        rate = rate * PROBE_PASSES_FP16 / tried["matrix.passes_fp16"]
    bytes_a_cycle = tried["dram.gb_per_s"] * 1000 / tried["clock_mhz"]
    estimate: Floats = ((weights_of(depths, rate) @ cycles) * weights_of(bandwidths, bytes_a_cycle)).sum(
        axis=1
    )
    return (estimate / tried["clock_mhz"] + tried["launch_us"]) / 1000


def best_without(left_out: str, rows: list[Row], estimates: list[Floats], power: int = 2) -> int:
    """The candidate with the least sum of that power of the relative errors of all other networks."""
    errors = [
        np.abs(estimate / row.latency_ms - 1) ** power
        for row, estimate in zip(rows, estimates, strict=True)
        if row.network.name != left_out
    ]
    return int(np.argmin(sum(errors)))


def fit_chip(rows: list[Row], probed: list[list[Run]]) -> dict[str, Settings]:
    """By the name of the network that was left out; under "" with none left out."""
    tried = candidates(rows[0].preset)
    estimates = [estimate_ms(row, runs, tried) for row, runs in zip(rows, probed, strict=True)]
    best = {name: best_without(name, rows, estimates) for name in {"", *(row.network.name for row in rows)}}
    return {name: {key: float(values[at]) for key, values in tried.items()} for name, at in best.items()}


def roofline_ms(rows: list[Row], runs: list[Run]) -> list[float]:
    """Each row as predicted by a MAC rate, a bandwidth and a fixed cost that were fitted to the others."""
    tried = every_combination(
        {
            "macs_a_ms": np.geomspace(5e8, 5e10, 80),
            "bytes_a_ms": np.geomspace(2e6, 4e8, 80),
            "fixed_ms": np.concatenate([[0], np.geomspace(0.01, 2, 60)]),
        }
    )
    estimates = [
        np.maximum(run.macs / tried["macs_a_ms"], run.least_dram_bytes / tried["bytes_a_ms"])
        + tried["fixed_ms"]
        for run in runs
    ]
    # Outliers pull least squares further off than they do hexlane's fit, which would be unfair to it.
    return [
        float(own[best_without(row.network.name, rows, estimates, power=1)])
        for row, own in zip(rows, estimates, strict=True)
    ]
