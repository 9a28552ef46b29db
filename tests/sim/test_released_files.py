"""What release 0.1 wrote still opens, and gives the outputs and cycles that it gave there."""

import json

import numpy as np
import pytest

from harness import ROOT, hexlane, read_csv, report

RELEASED = ROOT / "tests" / "released" / "0.1"
MACHINE = ("--config", RELEASED / "machine.yaml")
INPUTS = {"conv": ("--input", RELEASED / "image.npy"), "gemm": (), "lookup": ()}
POINT_COLUMNS = ("point", "model", "tcm.banks", "dram.gb_per_s", "status")
STRICT = json.loads((RELEASED / "strict.json").read_text())


def released_report(name):
    return json.loads((RELEASED / name / "report.json").read_text())


def assert_keeps(found, expected, place="report"):
    """A later version may add keys, but keeps each that there was."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_keeps(found[key], value, f"{place}.{key}")
    else:
        assert found == expected, place


def assert_runs_as_released(folder, name, model, *arguments):
    found, expected = report(model, *MACHINE, "--out", folder, *arguments), released_report(name)
    # A graph is compiled afresh, so only a program has to keep its cycles.
    assert_keeps(found, STRICT.get(name, {}))
    assert [output["file"] for output in found["outputs"]] == [
        output["file"] for output in expected["outputs"]
    ]
    for output in expected["outputs"]:
        stored = np.load(RELEASED / name / output["file"])
        np.testing.assert_array_equal(np.load(folder / output["file"]), stored, strict=True)


@pytest.mark.parametrize("suffix", ["hlx", "s"])
@pytest.mark.parametrize("name", INPUTS)
def test_a_program_and_its_assembly(tmp_path, name, suffix):
    assert_runs_as_released(tmp_path, name, RELEASED / f"{name}.{suffix}", *INPUTS[name])


@pytest.mark.parametrize("name", INPUTS)
def test_a_program_goes_through_todays_assembly(tmp_path, name):
    hexlane("disasm", RELEASED / f"{name}.hlx", "-o", tmp_path / "again.s")
    hexlane("asm", tmp_path / "again.s", *MACHINE, "-o", tmp_path / "again.hlx")
    assert_runs_as_released(tmp_path / "out", name, tmp_path / "again.hlx", *INPUTS[name])


def test_a_config():
    machine = json.loads(hexlane("configs", RELEASED / "machine.yaml", "--json").stdout)
    expected = released_report("conv")["config"]
    assert expected["vector"].pop("least_pixel_bytes") == 1  # No longer a key.
    assert_keeps(machine, expected, "config")


def test_a_report_is_compared_with_a_new_one(tmp_path):
    faster = report(RELEASED / "conv.hlx", *MACHINE, "--set", "dram.gb_per_s=8", "--out", tmp_path)["cycles"]
    before = released_report("conv")["cycles"]
    assert faster < before
    lines = [line.split()[:3] for line in hexlane("compare", RELEASED / "conv", tmp_path).stdout.splitlines()]
    assert ["dram.gb_per_s", "4", "8"] in lines
    assert not [
        line
        for line in lines
        if line[1:] and "-" in line[1:] and line[0].startswith(("vector.", "toolchain.", "dram."))
    ]
    assert ["cycles", f"{before:,}", f"{faster:,}"] in lines


def test_a_sweep_file_gives_its_results(tmp_path):
    hexlane("sweep", RELEASED / "sweep.yaml", "--out", tmp_path / "out", "--cache", tmp_path / "cache")
    for table in ("results.csv", "scores.csv"):
        rows = zip(read_csv(tmp_path / "out" / table), read_csv(RELEASED / "sweep" / table), strict=True)
        for found, expected in rows:
            assert set(expected) <= set(found)
            assert_keeps(found, {name: expected[name] for name in POINT_COLUMNS if name in expected}, table)
    assert [int(row["cycles"]) for row in read_csv(tmp_path / "out" / "results.csv")] == STRICT["sweep"]


def test_an_operator_package(tmp_path):
    package = RELEASED / "package"
    assert_runs_as_released(
        tmp_path, "motion", package / "motion.onnx", "--op-package", package / "package.yaml"
    )
