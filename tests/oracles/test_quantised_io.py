"""--quantise-io, against ONNX Runtime and against the same run with its conversion layers."""

import re

import numpy as np
import pytest

from harness import hexlane, refusal, report, run_with
from onnx_models import Net, input_arguments, quantised, runtime_outputs
from sweeps import run_sweep

STORED = {"w8a8": np.uint8, "w8a16": np.uint16, "w4a16": np.uint16, "fp16": np.float16, "fp32": np.float32}
ALLOWED = {"w8a8": 0.1, "w8a16": 0.03, "w4a16": 0.4, "fp16": 5e-3, "fp32": 1e-5}  # As in test_precision.py.


@pytest.fixture
def network(tmp_path):
    """Channels first, with one output that the rest of the graph reads too."""
    net = Net()
    image = net.input(net.normal(1, 3, 16, 16))
    features = net("Relu", net("Conv", image, net.normal(8, 3, 3, 3, scale=0.2), pads=[1] * 4))
    scores = net("MatMul", net("Flatten", features), net.normal(2048, 10, scale=0.02))
    return net.save(tmp_path, features, scores), net.inputs


def real_values(outputs, figures):
    return [
        (outputs[entry["name"]].astype(np.float64) - entry.get("zero_point", 0)) * entry.get("scale", 1)
        for entry in figures["outputs"]
    ]


def conversions(path, *options):
    return re.findall(
        r": Unary\S* ?convert", hexlane("inspect", path, "--stage", "graph", *options).stdout, re.I
    )


@pytest.mark.parametrize("precision", STORED)
def test_outputs_are_stored_in_the_precision_and_give_real_values_back(precision, network, tmp_path):
    path, inputs = network
    options = ("--precision", precision)
    outputs, figures = run_with(tmp_path, path, inputs, *options, "--quantise-io", "--check")
    assert [array.dtype for array in outputs.values()] == [STORED[precision]] * 2
    for ours, theirs in zip(real_values(outputs, figures), runtime_outputs(path, inputs), strict=True):
        assert np.linalg.norm(ours - theirs) < ALLOWED[precision] * np.linalg.norm(theirs)

    _, converting = run_with(tmp_path, path, inputs, *options)
    saved = 4 - np.dtype(STORED[precision]).itemsize
    assert converting["dram"]["write_bytes"] - figures["dram"]["write_bytes"] >= saved * 8 * 16 * 16
    assert len(conversions(path, *options)) == (3 if saved else 0)
    assert conversions(path, *options, "--quantise-io") == []
    assert saved or figures["cycles"] == converting["cycles"]


@pytest.mark.parametrize("precision", [(), *(("--precision", name) for name in STORED)])
@pytest.mark.parametrize("is_given", [False, True])
def test_timing_only_takes_the_same_cycles(precision, is_given, network, tmp_path):
    path, inputs = network
    options = (*precision, "--quantise-io", *input_arguments(tmp_path, inputs if is_given else {}))
    assert report(path, *options, "--timing-only")["cycles"] == report(path, *options, "--check")["cycles"]


def test_a_saved_program_takes_floats_or_stored_values(network, tmp_path):
    path, inputs = network
    options = ("--precision", "w8a8", "--quantise-io")
    outputs, figures = run_with(tmp_path, path, inputs, *options)
    program = tmp_path / "program.hlx"
    hexlane("compile", path, *options, *input_arguments(tmp_path, inputs), "-o", program)
    np.save(tmp_path / "real.npy", real_values(outputs, figures)[0].astype(np.float32))
    np.save(tmp_path / "stored.npy", outputs[figures["outputs"][1]["name"]])
    expected = ("--expect", tmp_path / "real.npy", "--expect", tmp_path / "stored.npy")
    assert run_with(tmp_path, program, inputs, *expected)[1]["outputs"] == figures["outputs"]
    hexlane("run", program, *expected, status=1)
    assert "already compiled, so --quantise-io" in refusal("run", program, "--quantise-io")


def test_a_quantised_file_loses_its_own_conversions(network, tmp_path):
    path = quantised(network[0], [network[1]])
    outputs, figures = run_with(tmp_path, path, network[1], "--quantise-io", "--check")
    assert [array.dtype for array in outputs.values()] == [np.int8] * 2
    assert conversions(path, "--quantise-io") == []
    expected = runtime_outputs(path, network[1])
    for ours, theirs, entry in zip(real_values(outputs, figures), expected, figures["outputs"], strict=True):
        assert np.abs(ours - theirs).max() <= 1.001 * entry["scale"]


def test_what_fp16_cannot_hold_stays_fp32_or_fails(tmp_path):
    net = Net()
    path = net.save(tmp_path, net("Sqrt", net.input(np.full((4, 32), 4, np.float32))))
    large = {"x0": np.full((4, 32), 1e6, np.float32)}
    outputs, figures = run_with(tmp_path, path, large, "--quantise-io", "--check")
    assert np.allclose(*outputs.values(), 1000)
    assert any("stay fp32: 'x0'" in line for line in figures["assumptions"])

    hexlane(
        "compile", path, "--quantise-io", *input_arguments(tmp_path, net.inputs), "-o", tmp_path / "p.hlx"
    )
    done = hexlane("run", tmp_path / "p.hlx", *input_arguments(tmp_path, large), status=1)
    assert "reads values beyond the range of fp16" in done.stderr


def test_floats_that_stand_for_integers_keep_their_type(tmp_path):
    net = Net()
    indices = net("Cast", net.input(np.array([2999, 3], np.float32)), to=7)
    path = net.save(tmp_path, net("Tanh", net("Gather", net.normal(3000, 8), indices)))
    outputs, figures = run_with(tmp_path, path, net.inputs, "--precision", "w8a16", "--quantise-io")
    assert np.allclose(real_values(outputs, figures)[0], runtime_outputs(path, net.inputs)[0], atol=1e-3)


def test_sweeps_take_it(network, tmp_path):
    rows, _ = run_sweep(
        tmp_path, models=[{"model": network[0].name, "precision": "w8a8", "quantise_io": True}]
    )
    assert int(rows[0]["cycles"]) == report(network[0], "--precision", "w8a8", "--quantise-io")["cycles"]
