"""The compiler's estimated cycles, against those of the simulator."""

import pytest

from estimates import BUILT_IN, MACHINES, MOST_ERROR, PUBLIC, error_of
from harness import hexlane, report

QUICK_WORKLOADS = 3


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(one, marks=[pytest.mark.full] * (at >= QUICK_WORKLOADS))
        for at, one in enumerate(BUILT_IN)
    ],
)
def test_built_in_workloads(model, machine):
    figures = report(model, "--timing-only", *MACHINES[machine])
    assert error_of(figures) <= MOST_ERROR
    assert sum(layer["estimated_cycles"] for layer in figures["layers"]) == figures["estimated_cycles"]


@pytest.mark.full
@pytest.mark.usefixtures("public_models")
@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("model", PUBLIC, ids=lambda path: path.name)
def test_public_networks(model, machine):
    assert error_of(report(model, "--timing-only", *MACHINES[machine])) <= MOST_ERROR


def test_a_saved_program_keeps_its_estimate_and_its_cycles_do_not_come_from_it(tmp_path):
    hexlane("compile", "builtin:gemm:1x512x512", "-o", tmp_path / "p.hlx")
    direct, slower = report("builtin:gemm:1x512x512"), report(tmp_path / "p.hlx", "--set=dram.gb_per_s=10")
    assert slower["estimated_cycles"] == direct["estimated_cycles"]
    assert slower["cycles"] > 4 * direct["cycles"]


def test_code_from_elsewhere_has_none(tmp_path):
    (tmp_path / "p.s").write_text('.layer "mine"\nhalt\n')
    figures = report(tmp_path / "p.s")
    assert figures["estimated_cycles"] is None
    assert figures["layers"][0]["estimated_cycles"] is None
