"""Runs programs on the model and with every block as RTL, and prints how far their cycles differ."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from pathlib import Path

import numpy as np

from harness import PUBLIC_FILES, ROOT, TRACES, run_with, settings_of
from tosa_conformance import build, trials_of

MACHINES = {"tiny": "tiny"} | {name: ROOT / f"tests/hw/machines/{name}.yaml" for name in ("oblong", "wide")}
NETWORKS = {
    "ConvNeXt block": "qnn/convnext_block/net.cpp",
    "MLPerf Tiny keywords": "tflite/mlperf_tiny/kws_ref_model.tflite",
    "MLPerf Tiny ResNet": "tflite/mlperf_tiny/pretrainedResnet_quant.tflite",
}
# These name addresses that are aligned only for vectors of a line.
NOT_FOR_WIDE = ("bank_conflict", "bank_no_conflict")
RECIPES = ("layers", "residuals", "webs", "rescaled_pairs", "float_layers")
GRAPHS_PER_RECIPE = 6
HELD_OUT_SEED = 61  # Never look at these graphs to close a gap; take others with --seed.
MOST_ON_AVERAGE, MOST_AT_WORST = 0.02, 0.05


@dataclass
class Program:
    group: str
    name: str
    path: Path
    inputs: dict = field(default_factory=dict)
    options: tuple = ()


@dataclass
class Comparison:
    program: Program
    machine: str
    model_cycles: int
    rtl_cycles: int

    @property
    def gap(self):
        return abs(self.model_cycles - self.rtl_cycles) / self.rtl_cycles


def streams():
    for group, folder in (("Course", TRACES), ("Microbenchmarks", TRACES / "timing")):
        for path in sorted(folder.glob("*.s")):
            cores = tuple(setting for setting in settings_of(path) if "cores=" in setting)
            yield Program(group, path.stem, path, options=cores)


def networks():
    for name, file in NETWORKS.items():
        if (path := PUBLIC_FILES / "models" / file).exists():
            yield Program(name, name, path)


@np.errstate(all="ignore")
def random_graphs(folder, seed):
    for recipe in RECIPES:
        for trial in trials_of(recipe, seed)[:GRAPHS_PER_RECIPE]:
            (place := folder / str(trial)).mkdir()
            case = build(trial, place)
            yield Program("Random graphs", str(trial), case.write(place / "graph.tosa"), case.arrays())


def compare(program, machine, blocks="all"):
    """Fails unless the RTL gives the model's very bytes."""

    def run(*options):
        with tempfile.TemporaryDirectory() as folder:
            settings = (f"--config={MACHINES[machine]}", *program.options, *options)
            return run_with(Path(folder), program.path, program.inputs, *settings)

    (expected, model), (outputs, rtl) = run(), run(f"--rtl={blocks}")
    assert {name: array.tobytes() for name, array in outputs.items()} == {
        name: array.tobytes() for name, array in expected.items()
    }, f"{program.name} on {machine}"
    return Comparison(program, machine, model["cycles"], rtl["cycles"])


def compare_all(machines, seed=HELD_OUT_SEED, blocks="all", workers=1):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(workers) as pool:
        programs = [*streams(), *networks(), *random_graphs(Path(folder), seed)]
        pairs = [
            (program, machine)
            for machine in machines
            for program in programs
            if machine != "wide" or program.name not in NOT_FOR_WIDE
        ]
        return list(pool.map(lambda pair: compare(*pair, blocks), pairs))


def gaps_of(comparisons):
    gaps = [comparison.gap for comparison in comparisons]
    return sum(gaps) / len(gaps), max(gaps)


def rows_of(comparisons, machine):
    mine = [one for one in comparisons if one.machine == machine]
    groups = {}
    for one in mine:
        groups.setdefault(one.program.group, []).append(one)
    for group, members in (groups | {"All": mine}).items():
        mean, worst = gaps_of(members)
        model, rtl = (sum(getattr(one, side) for one in members) for side in ("model_cycles", "rtl_cycles"))
        yield f"| `{machine}` | {group} | {len(members)} | {model:,} | {rtl:,} | {mean:.2%} | {worst:.2%} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", default=list(MACHINES), help=", ".join(MACHINES))
    parser.add_argument("--seed", type=int, default=HELD_OUT_SEED)
    parser.add_argument("--rtl", default="all", help="the blocks")
    parser.add_argument(
        "--above", type=float, default=100 * MOST_AT_WORST, help="list gaps above this percent"
    )
    arguments = parser.parse_args()
    comparisons = compare_all(arguments.machines, arguments.seed, arguments.rtl, cpu_count())
    print("| Machine | Programs | Count | Model cycles | RTL cycles | Mean gap | Worst gap |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for machine in arguments.machines:
        print(*rows_of(comparisons, machine), sep="\n")
    for one in comparisons:
        if 100 * one.gap > arguments.above:
            print(f"{one.program.name} on {one.machine}: model {one.model_cycles}, RTL {one.rtl_cycles}")
    mean, worst = gaps_of(comparisons)
    return 0 if mean <= MOST_ON_AVERAGE and worst <= MOST_AT_WORST else 1


if __name__ == "__main__":
    sys.exit(main())
