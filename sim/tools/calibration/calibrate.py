"""Fits the presets and the qnn profile with `hexlane fit`, and writes them and docs/silicon.md."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from typing import Any

from measurements import TABLES, Row, family_of, read_language_rows, read_rows
from networks import onnx_file
from publish import Prediction, Settings, draw, errors_table, write_fitted, write_tables
from ranges import BY_CHIP, SHARED

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / "build" / "calibration"
SILICON = Path(os.environ.get("HEXLANE_TEST_DATA", ROOT.parent / "shared")) / "silicon"

# All that a chip which is left out may see: one network each for DRAM, the vector lanes and the array.
GIVEN_NETWORKS = ("resnet50", "mobilenet_v2", "deepbox_vgg")

# Each language model has rows on only two chips, and they alone show the rate that DRAM sustains.
WEIGHTS = {"llama": 4}


@dataclass(frozen=True)
class Fitter:
    program: Path
    models: dict[str, str]  # By network.

    def fit(self, name: str, rows: list[Row], configs: dict[str, Path], *options: str) -> Any:
        table = CACHE / f"{name}.csv"
        with table.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(
                ["name", "model", "precision", "quantise_io", "config", "family", "weight", "latency_ms"]
            )
            for row in rows:
                network = row.network.name
                words = (self.models[network], row.precision, row.has_quantised_io, configs[row.preset])
                family = family_of(network)
                writer.writerow([network, *words, family, WEIGHTS.get(family, 1), row.latency_ms])
        command = [self.program, "fit", table, "--json", "--cache", CACHE / "runs", *options]
        done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
        table.with_suffix(".json").write_bytes(done.stdout)
        return json.loads(done.stdout)


def preset_file(chip: str) -> Path:
    return ROOT / "configs" / f"{chip}.yaml"


def variant_file(chip: str, stage: str, settings: Settings) -> Path:
    path = CACHE / stage / f"{chip}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": 1, "extends": str(preset_file(chip)), **settings}))
    return path


def vary_chip(chip: str) -> list[str]:
    return [f"--vary={chip}:{key}={bounds}" for key, bounds in BY_CHIP[chip].items()]


def values_of(numbers: Any) -> Settings:
    return {key: number["value"] for key, number in numbers.items()}


def predict_unseen_chips(fitter: Fitter, rows: list[Row], shared: dict[str, Settings]) -> dict[Row, float]:
    """`shared` was fitted without each chip. Its own numbers start again from the guesses."""
    configs = {}
    for chip, ranges in BY_CHIP.items():
        start = shared[chip] | {key: bounds.guess for key, bounds in ranges.items()}
        given = [row for row in rows if row.preset == chip and row.network.name in GIVEN_NETWORKS]
        found = fitter.fit(
            f"given_{chip}", given, {chip: variant_file(chip, "guessed", start)}, *vary_chip(chip)
        )
        configs[chip] = variant_file(chip, "unseen", start | values_of(found["numbers"]["configs"][chip]))
    others = [row for row in rows if row.network.name not in GIVEN_NETWORKS]
    results = fitter.fit("unseen_chips", others, configs, "--steps=0")["rows"]
    return {row: result["start_ms"] for row, result in zip(others, results, strict=True)}


def likely_range(predictions: list[Prediction]) -> Settings:
    """It leaves a tenth of the measurements out on each side."""
    least, *_, most = quantiles((one.row.latency_ms / one.held_out_ms for one in predictions), n=10)
    return {"toolchain.likely_below": round(1 - least, 2), "toolchain.likely_above": round(most - 1, 2)}


def main(program: Path) -> int:
    if not SILICON.exists():
        print(f"calibrate: there is no {SILICON}; HEXLANE_TEST_DATA names the public files", file=sys.stderr)
        return 2
    networks = [row for table in TABLES for row in read_rows(SILICON / table)]
    language = read_language_rows(SILICON / "language_models.csv")
    models = {row.network.name: row.network.constructor for row in language}
    for network in {row.network for row in networks}:
        models[network.name] = str(onnx_file(network, SILICON / "networks.py", CACHE))
    fitter = Fitter(program, models)

    rows = networks + language
    options = [f"--vary={key}={bounds}" for key, bounds in SHARED.items()]
    options += [option for chip in BY_CHIP for option in vary_chip(chip)]
    found = fitter.fit("all", rows, {chip: preset_file(chip) for chip in BY_CHIP}, *options)
    unseen = predict_unseen_chips(fitter, networks, found["without_config"])
    predictions = [
        Prediction(row, result["held_out_ms"], result["fitted_ms"], unseen.get(row))
        for row, result in zip(rows, found["rows"], strict=True)
    ]
    of_networks, of_language = predictions[: len(networks)], predictions[len(networks) :]

    shared = values_of(found["numbers"]["shared"])
    write_fitted(ROOT / "configs" / "toolchains" / "qnn.yaml", shared)
    own = {chip: values_of(found["numbers"]["configs"][chip]) for chip in BY_CHIP}
    for chip, settings in own.items():
        likely = likely_range([one for one in of_networks if one.row.preset == chip])
        write_fitted(preset_file(chip), settings | likely)
    write_tables(ROOT / "docs" / "silicon.md", of_networks, of_language, found["numbers"])
    draw(ROOT / "docs" / "silicon.svg", of_networks)
    print(errors_table(of_networks))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
