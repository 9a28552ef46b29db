"""Runs seeded TOSA graphs on hexlane and on Arm's reference model, and prints the table by operator."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tosa_chains  # noqa: F401 (It imports every other file of recipes.)
from harness import ROOT, run_with
from tosa_bounds import float_judge
from tosa_cases import RECIPES, Case, NotDefinedError, defined_outputs, is_float
from tosa_writer import DTYPES

MACHINES = ("base", "tiny")
AGREES, DIFFERS = "agrees", "differs"
SPREADS_NAN = "refused, as it would spread NaN"
NUMBERS_PER_SEED = 1000


@dataclass(frozen=True)
class Trial:
    """Names one graph. The name is its seed."""

    recipe: str
    signature: tuple
    number: int

    def __str__(self):
        return "-".join([self.recipe, *self.signature, str(self.number)])

    @property
    def is_float(self):
        return any(map(is_float, self.signature))


@dataclass
class Outcome:
    trial: Trial
    status: str  # One of the three above, or the reference model's if it gave no result.
    detail: str = ""


def trials_of(name, seed=0):
    """Floats get half as many graphs as integers."""
    recipe = RECIPES[name]
    trials = [
        Trial(name, signature, seed * NUMBERS_PER_SEED + number)
        for number in range(recipe.graphs)
        for signature in recipe.signatures
    ]
    return [trial for trial in trials if not trial.is_float or trial.number % 2 == 0]


def build(trial, folder):
    recipe = RECIPES[trial.recipe]
    case = Case(folder, str(trial))
    type, *further_types = trial.signature
    rank = recipe.ranks[(trial.number + 3 + recipe.signatures.index(trial.signature)) % len(recipe.ranks)]
    x = case.input(case.array(case.sizes(rank), type), type)
    recipe.build(case, x, *further_types)
    case.outputs += [end for end in case.loose_ends() if end not in case.outputs]
    if len(case.operations) == 1 and len(case.inputs) > 1 and case.chance(0.25):
        case.constants.append(case.inputs.pop(0))
    return case


def judges_of(case, model):
    """For each output: what is expected, and a function that tells which elements are right."""
    if len(case.operations) == 1 and is_float(case.results()[0].type):
        return {case.results()[0]: float_judge(case, model)}
    outputs = defined_outputs(case, model)
    return {value: (outputs[value.name], outputs[value.name].__eq__) for value in case.results()}


def difference(value, got, expected, judge):
    if (got.shape, got.dtype) != (value.shape, DTYPES[value.type]):
        return f"{got.dtype}{list(got.shape)} in place of {value.type}{list(value.shape)}"
    wrong = np.argwhere(~np.asarray(judge(got.astype(expected.dtype) if is_float(value.type) else got)))
    if len(wrong) == 0:
        return None
    at = tuple(wrong[0].tolist())
    return f"{len(wrong)} of {got.size} wrong; at {list(at)}, {got[at]} in place of {expected[at]}"


def first_fault(case, model, judges, *arguments):
    for machine in MACHINES:
        try:
            outputs, _ = run_with(case.folder, model, case.arrays(), "--config", machine, *arguments)
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            return f"{machine}: {str(failure).strip()}"
        for value, judge in judges.items():
            if found := difference(value, outputs[value.name], *judge):
                return f"{machine}: {value.name}: {found}"
    return None


def is_refused_for_nan(case, fault):
    """These convolutions multiply inputs by zeros that are not in the filter."""
    operation = case.operations[0]
    x = operation.inputs[0]
    pads_filter = operation.operator == "TRANSPOSE_CONV2D"
    pads_filter |= operation.operator == "DEPTHWISE_CONV2D" and x.type == "fp16"
    return pads_filter and not np.isfinite(x.data).all() and "needs finite values" in fault


def overflows_in_some_order(case, fault):
    """TOSA lets such a sum be NaN, but --check does not, so only the specification's bounds can judge it."""
    operation = case.operations[0]
    x = operation.inputs[0]
    is_huge = x.type == "fp32" and np.any(np.abs(x.data) == np.finfo(np.float32).max)
    return "CONV" in operation.operator and is_huge and "where the source graph gives" in fault


@np.errstate(all="ignore")
def run_in(folder, trial):
    model = folder / "graph.tosa"
    try:
        case = build(trial, folder)
        judges = judges_of(case, model)
    except NotDefinedError as error:
        return Outcome(trial, error.args[0].status, error.args[0].log)
    fault = first_fault(case, model, judges, "--check")
    if fault and overflows_in_some_order(case, fault):
        fault = first_fault(case, model, judges)
    if fault:
        return Outcome(trial, SPREADS_NAN if is_refused_for_nan(case, fault) else DIFFERS, fault)
    return Outcome(trial, AGREES)


def run(trial):
    with tempfile.TemporaryDirectory() as folder:
        return run_in(Path(folder), trial)


def cells(outcomes):
    if not outcomes:
        return ["", "", ""]
    signatures = {outcome.trial.signature for outcome in outcomes}
    return [len(signatures), len(outcomes), sum(outcome.status == AGREES for outcome in outcomes)]


def row(title, outcomes):
    by_profile = [[each for each in outcomes if each.trial.is_float == wanted] for wanted in (False, True)]
    figures = cells(by_profile[0]) + cells(by_profile[1])
    if title == "All":
        figures[0] = figures[3] = ""
    return f"| {' | '.join(map(str, [title, *figures]))} |"


def table(outcomes):
    names = sorted({outcome.trial.recipe for outcome in outcomes})
    lines = ["| Operator | Integer types | Graphs | Exact | Float types | Graphs | Within bounds |"]
    lines += ["|---|" + "--:|" * 6]
    lines += [row(name, [each for each in outcomes if each.trial.recipe == name]) for name in names]
    return "\n".join([*lines, row("All", outcomes)])


def run_and_keep(trial):
    folder = ROOT / "build" / "tosa" / str(trial)
    folder.mkdir(parents=True, exist_ok=True)
    return run_in(folder, trial)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="a row of the table, or one graph such as ADD-int32-3, whose files then stay in build/tosa",
    )
    parser.add_argument("--seed", type=int, default=0, help="draw other graphs than the tests do")
    arguments = parser.parse_args()
    names = set(arguments.names or RECIPES)
    every = [trial for name in RECIPES for trial in trials_of(name, arguments.seed)]
    if unknown := names - set(RECIPES) - set(map(str, every)):
        parser.error(f"no such row, or graph of this seed: {', '.join(sorted(unknown))}")
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(run, [trial for trial in every if trial.recipe in names], chunksize=8))
    outcomes += [run_and_keep(trial) for trial in every if str(trial) in names]
    print(table(outcomes), end="\n\n")
    for outcome in outcomes:
        if outcome.status != AGREES:
            print(f"{outcome.trial} {outcome.status}: {outcome.detail}")
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{status}: {count}" for status, count in counts.items()))
    return int(counts[AGREES] + counts[SPREADS_NAN] < len(outcomes))


if __name__ == "__main__":
    sys.exit(main())
