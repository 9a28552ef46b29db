"""--layer: one layer is timed by itself, between runs of the others."""

import numpy as np
import pytest

from harness import TRACES, refusal, report, run_with

NETWORK = "builtin:vocoder:sequence=4,layers=1,hidden=64,ffn=128"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run_with(tmp_path_factory.mktemp("whole"), NETWORK, {}, "--config=tiny")


@pytest.mark.parametrize("position", [0, 5, -1])
def test_the_outputs_are_the_whole_networks_and_the_figures_the_layers(tmp_path, whole, position):
    expected, everything = whole
    layer = [layer for layer in everything["layers"] if layer["nodes"]][position]
    outputs, figures = run_with(tmp_path, NETWORK, {}, "--config=tiny", "--check", "--layer", layer["name"])
    assert outputs.keys() == expected.keys()
    assert all(np.array_equal(outputs[name], expected[name]) for name in expected)
    assert figures["check"]["elements_compared"] > 0
    assert {one["name"] for one in figures["layers"] if one["nodes"]} == {layer["name"]}
    assert figures["macs"] == layer["macs"]
    assert 0 < figures["cycles"] < everything["cycles"]
    assert any(layer["name"] in sentence for sentence in figures["assumptions"])
    timing = report(NETWORK, "--config=tiny", "--timing-only", "--layer", layer["name"])
    assert timing["cycles"] == figures["cycles"]


def test_a_source_node_stands_for_its_layer(whole):
    layer = next(layer for layer in whole[1]["layers"] if len(layer["nodes"]) > 1)
    node = next(node for node in layer["nodes"] if node != layer["name"])
    figures = report(NETWORK, "--config=tiny", "--timing-only", "--layer", node)
    assert layer["name"] in [one["name"] for one in figures["layers"]]


def test_what_has_no_such_layer_is_refused():
    assert "there is no layer 'embedd'; did you mean 'embed'" in refusal("run", NETWORK, "--layer=embedd")
    assert "--layer needs the graph" in refusal("run", TRACES / "1_vector_add.s", "--layer=add")
