"""Fits the presets to latencies on silicon, and writes them, with docs/silicon.md's tables and plot."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median

from fit import fit_chip, probes, roofline_ms
from measurements import Row, read_rows
from networks import onnx_file
from publish import Prediction, draw, errors_table, write_fitted, write_tables
from simulator import Run, Settings, Simulator

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / "build" / "calibration"
MEASUREMENTS = (
    Path(os.environ.get("HEXLANE_TEST_DATA", ROOT.parent / "shared")) / "silicon" / "calibration.csv"
)
MOST_MEAN_ERROR = 0.20
MOST_MEDIAN_ERROR = 0.15


def preset_file(name: str) -> Path:
    return ROOT / "configs" / f"{name}.yaml"


def calibrate_chip(
    rows: list[Row], files: dict[str, Path], simulator: Simulator
) -> tuple[Settings, list[Prediction]]:
    """Interpolation only chooses the numbers. Every prediction is a run, compiled for those numbers."""

    def run_all(variants: list[list[Settings]]) -> list[list[Run]]:
        def run(row: Row, own: list[Settings]) -> list[Run]:
            return simulator.runs(files[row.network.name], row.precision, preset_file(row.preset), own)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(run, rows, variants))

    fits = fit_chip(rows, run_all([probes(row.preset) for row in rows]))
    held_out = [runs[0] for runs in run_all([[fits[row.network.name]] for row in rows])]
    in_sample = [runs[0] for runs in run_all([[fits[""]] for _ in rows])]
    in_bytes = {row: run for row, run in zip(rows, in_sample, strict=True) if row.precision == "w8a8"}
    roofline = dict(zip(in_bytes, roofline_ms(list(in_bytes), list(in_bytes.values())), strict=True))
    return fits[""], [
        Prediction(row, held.latency_ms, fitted.latency_ms, roofline.get(row))
        for row, held, fitted in zip(rows, held_out, in_sample, strict=True)
    ]


def meets_targets(predictions: list[Prediction]) -> bool:
    errors = [abs(one.error) for one in predictions]
    against_roofline = [
        abs(one.error) - abs(one.roofline_ms / one.row.latency_ms - 1)
        for one in predictions
        if one.roofline_ms
    ]
    return (
        mean(errors) <= MOST_MEAN_ERROR and median(errors) <= MOST_MEDIAN_ERROR and mean(against_roofline) < 0
    )


def main() -> int:
    if not MEASUREMENTS.exists():
        print(
            f"calibrate: there is no {MEASUREMENTS}; HEXLANE_TEST_DATA names the public files",
            file=sys.stderr,
        )
        return 2
    rows = read_rows(MEASUREMENTS)
    files = {network.name: onnx_file(network, CACHE) for network in {row.network for row in rows}}
    simulator = Simulator(ROOT / "build" / "hexlane", CACHE)
    fitted: dict[str, Settings] = {}
    predictions: list[Prediction] = []
    for chip in sorted({row.preset for row in rows}):
        fitted[chip], own = calibrate_chip([row for row in rows if row.preset == chip], files, simulator)
        predictions += own
        print(f"{chip}: {fitted[chip]}", flush=True)
    for chip, settings in fitted.items():
        write_fitted(preset_file(chip), settings)
    write_tables(ROOT / "docs" / "silicon.md", predictions, fitted)
    draw(ROOT / "docs" / "silicon.svg", predictions)
    print(errors_table(predictions))
    return 0 if meets_targets(predictions) else 1


if __name__ == "__main__":
    sys.exit(main())
