"""A TFLite file's signatures, against LiteRT's signature runners."""

import pickle

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import hexlane as package
from harness import hexlane, refusal, report, run_with
from sweeps import run_sweep
from tflite_writer import Graph

FIVES, ONES = (np.full((1, 4), value, np.float32) for value in (5, 1))


@pytest.fixture
def prefill():
    """Its subgraph has both the inputs and the outputs in another order than its signature."""
    graph = Graph()
    b, a = graph.input(ONES), graph.input(FIVES)
    less, more = (graph.apply(name, [a, b], np.float32, shape=(1, 4)) for name in ("SUB", "ADD"))
    graph.output(more, less)
    for index, name in {a: "serving_a:0", b: "serving_b:0", less: "call:1", more: "call:0"}.items():
        graph[index].name, graph[index].shapeSignature = name, [-1, 4]
    graph.sign("prefill", {"a": a, "b": b}, {"difference": less, "sum": more})
    decode = Graph(graph.model)
    x = decode.input(np.ones((1, 4096), np.float32))
    decode.output(decode.apply("NEG", [x], np.float32, shape=(1, 4096)))
    decode.sign("decode", {"x": x}, {"out": decode.subgraph.outputs[0]})
    return graph


@pytest.fixture
def path(tmp_path, prefill):
    np.save(tmp_path / "fives.npy", FIVES)
    np.save(tmp_path / "ones.npy", ONES)
    np.save(tmp_path / "fours.npy", FIVES - ONES)
    return prefill.save(tmp_path)


@pytest.mark.parametrize(
    ("key", "inputs"),
    [("prefill", {"a": FIVES, "b": ONES}), ("decode", {"x": np.full((1, 4096), 3, np.float32)})],
)
def test_each_signature_agrees_with_litert(tmp_path, path, key, inputs):
    expected = Interpreter(str(path)).get_signature_runner(key)(**inputs)
    found, figures = run_with(tmp_path, path, inputs, "--signature", key)
    np.testing.assert_equal(found, expected)
    assert [output["file"] for output in figures["outputs"]] == [f"outputs/{name}.npy" for name in expected]
    assert "--signature" not in " ".join(figures["assumptions"])


def test_the_first_is_the_default_and_files_go_in_its_order(tmp_path, path):
    inputs = (f"--input={tmp_path / name}.npy" for name in ("fives", "ones"))
    figures = report(path, *inputs, "--expect", tmp_path / "fours.npy")
    assert "'prefill' is run; --signature chooses another" in " ".join(figures["assumptions"])


def test_the_tensors_names_serve_too_even_in_a_saved_program(tmp_path, path):
    hexlane("compile", path, "-o", tmp_path / "first.hlx")
    hexlane("disasm", tmp_path / "first.hlx", "-o", tmp_path / "first.s")
    inputs = [f"--input=serving_b:0={tmp_path}/ones.npy", f"--input=a={tmp_path}/fives.npy"]
    for model in (path, tmp_path / "first.hlx", tmp_path / "first.s"):
        hexlane("run", model, *inputs, f"--expect=call:1={tmp_path}/fours.npy")
        hexlane("run", model, *inputs, f"--expect=call:0={tmp_path}/fours.npy", status=1)
        assert "twice" in refusal("run", model, *inputs, f"--input=b={tmp_path}/ones.npy")
    shown = hexlane("inspect", path, "--shape=serving_a:0=3x4", "--shape=b=3x4").stdout
    assert "signatures   prefill, decode\ninput        a f32[3, 4], also called serving_a:0\n" in shown


def test_from_python(path):
    for model in (path, package.compile(path)):
        outputs = package.run(model, inputs={"serving_a:0": FIVES, "b": ONES}).outputs
        assert list(outputs) == ["difference", "sum"]
        assert outputs["call:1"] is outputs["difference"] is outputs.get("call:1")
        assert "call:0" in outputs
        assert outputs.get("call:2") is None
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(outputs))["call:1"], FIVES - ONES)
    assert list(package.run(package.compile(path, signature="decode")).outputs) == ["out"]


def test_a_sweep_tells_signatures_apart(tmp_path, path):
    for key in ("prefill", "decode"):
        (row,), summary = run_sweep(
            tmp_path, models=[{"model": path.name, "signature": key}], grid={"cores": [1]}
        )
        assert int(row["cycles"]) == report(path, "--signature", key)["cycles"]
        assert "0 came from the cache" in summary


def test_a_signature_that_is_not_there_is_refused(tmp_path, path):
    assert "no signature 'encode', only prefill, decode" in refusal("inspect", path, "--signature=encode")
    hexlane("compile", path, "--signature=decode", "-o", tmp_path / "decode.hlx")
    for model in (tmp_path / "decode.hlx", "builtin:gemm:8x8x8"):
        assert "--signature does not apply" in refusal("run", model, "--signature=decode")


def test_a_stale_signature_loses_no_input(tmp_path, prefill):
    prefill.model.signatureDefs[0].inputs[0].tensorIndex = 99
    found, figures = run_with(tmp_path, prefill.save(tmp_path), {"serving_a:0": FIVES, "b": ONES})
    np.testing.assert_array_equal(found["difference"], FIVES - ONES)
    assert "input 'a' is left out" in " ".join(figures["assumptions"])


def test_a_signatures_name_wins_over_a_tensors(tmp_path, prefill):
    prefill[0].name, prefill[1].name = "a", "b"
    found, _ = run_with(tmp_path, prefill.save(tmp_path), {"a": FIVES, "b": ONES})
    np.testing.assert_array_equal(found["difference"], FIVES - ONES)
