"""Seeded TOSA graphs against Arm's reference model: integers bit for bit, floats within TOSA's bounds."""

import numpy as np
import pytest

import tosa_conformance as conformance
from harness import ROOT
from tosa_cases import RECIPES, Recipe, defined_outputs
from tosa_conformance import AGREES, SPREADS_NAN, Trial, trials_of
from tosa_reference import UNPREDICTABLE
from tosa_writer import arm

MANUAL = ROOT / "docs" / "tosa-conformance.md"


def outcomes_without_faults(trials):
    outcomes = [conformance.run(trial) for trial in trials]
    faults = [outcome for outcome in outcomes if outcome.status not in (AGREES, SPREADS_NAN)]
    assert not faults, "\n".join(f"{fault.trial} {fault.status}: {fault.detail}" for fault in faults)
    return outcomes


@pytest.mark.parametrize("name", RECIPES)
def test_a_graph_of_each_type_combination_agrees(name):
    least = 4 if name.isupper() else 12
    outcomes_without_faults(trials_of(name)[: max(len(RECIPES[name].signatures), least)])


@pytest.mark.full
@pytest.mark.parametrize("name", RECIPES)
def test_every_graph_agrees_as_the_manual_says(name):
    outcomes = outcomes_without_faults(trials_of(name))
    assert conformance.row(name, outcomes) in MANUAL.read_text().splitlines()


def test_every_operator_of_both_profiles_has_a_recipe():
    # In the schema, TOSA 1.0's operators on tensors run from ARGMAX to IDENTITY.
    names = {name for name, op in arm.Op.__members__.items() if 0 < op.value <= arm.Op.IDENTITY.value}
    assert set(filter(str.isupper, RECIPES)) == names - {"CONST", "FFT2D", "RFFT2D"}
    assert sum(not trial.is_float for name in RECIPES for trial in trials_of(name)) >= 2000


def test_an_unpredictable_graph_is_counted_as_such(monkeypatch):
    def overflow(case, _):
        return case.elementwise("ADD", [case.input([2**31 - 1], "int32"), case.constant([1], "int32")])

    monkeypatch.setitem(RECIPES, "overflow", Recipe(overflow, [("int32",)], range(1, 2), 1))
    assert conformance.run(Trial("overflow", ("int32",), 0)).status == UNPREDICTABLE


def test_the_graphs_tell_double_rounding_from_single(tmp_path):
    def is_told(trial):
        case = conformance.build(trial, tmp_path)
        if case.operations[0].attributes["rounding_mode"] == "SINGLE_ROUND":
            return False
        judges = conformance.judges_of(case, tmp_path / "double.tosa")
        case.operations[0].attributes["rounding_mode"] = "SINGLE_ROUND"
        return "wrong" in (conformance.first_fault(case, case.write(tmp_path / "single.tosa"), judges) or "")

    assert any(map(is_told, trials_of("RESCALE")))


@pytest.mark.parametrize(
    ("name", "signature", "ulps"),
    [
        ("ADD", ("fp32",), 2),
        ("RECIPROCAL", ("fp16",), 3),
        ("ERF", ("fp32",), 7),
        ("MATMUL", ("fp32", "fp32"), 2**16),
    ],
)
@np.errstate(all="ignore")
def test_the_bounds_pass_the_reference_model_and_reject_worse(tmp_path, name, signature, ulps):
    case = conformance.build(Trial(name, signature, 0), tmp_path)
    ((value, judge),) = conformance.judges_of(case, tmp_path / "graph.tosa").items()
    right = defined_outputs(case, tmp_path / "graph.tosa")[value.name]
    assert conformance.difference(value, right, *judge) is None
    worse = np.where(np.isfinite(right), right + ulps * np.spacing(right), right)
    assert "wrong" in conformance.difference(value, worse, *judge)
