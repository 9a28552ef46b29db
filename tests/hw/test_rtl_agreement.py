"""The RTL against the model: the same values, in nearly the same cycles."""

import pytest

from harness import report
from rtl_agreement import (
    MACHINES,
    MOST_AT_WORST,
    MOST_ON_AVERAGE,
    compare,
    compare_all,
    gaps_of,
    networks,
    streams,
)

SHORT_LESSONS = ("1_vector_add", "3_table_lookup", "5_tiled_gemm")


def assert_agree(programs, blocks):
    comparisons = [compare(program, "tiny", blocks) for program in programs]
    mean, worst = gaps_of(comparisons)
    assert mean <= MOST_ON_AVERAGE, comparisons
    assert worst <= MOST_AT_WORST, comparisons


@pytest.mark.parametrize("blocks", ["all", "tcm", "vector,dma"])
def test_short_streams(blocks):
    assert_agree([program for program in streams() if program.name in SHORT_LESSONS], blocks)


@pytest.mark.full
@pytest.mark.usefixtures("public_models")
@pytest.mark.parametrize("block", ["vector", "matrix", "dma", "tcm"])
def test_each_block_alone(block):
    assert_agree([program for program in (*streams(), *networks()) if "ResNet" not in program.name], block)


@pytest.mark.full
@pytest.mark.usefixtures("public_models")
@pytest.mark.parametrize("machine", MACHINES)
def test_streams_networks_and_random_graphs(machine):
    comparisons = compare_all([machine])
    mean, worst = gaps_of(comparisons)
    assert mean <= MOST_ON_AVERAGE
    assert worst <= MOST_AT_WORST, max(comparisons, key=lambda one: one.gap)


@pytest.mark.full
def test_layers_of_the_vocoder_on_base(public_qnn):
    """One test, so that no worker waits while another Verilates."""
    layers = {
        "_decoder_embed_net_Conv_2d": "matrix",
        "_decoder_convnext_0_norm_norm_LayerNormalization": "vector",
    }
    for layer, unit in layers.items():
        run = (public_qnn / "vocoder_htp.oneline.cpp", f"--layer={layer}")
        model, rtl = report(*run), report(*run, "--rtl=all", "--check")
        assert rtl["check"]["passed"]
        assert rtl["units"][unit]["busy_cycles"] > 1000
        assert abs(model["cycles"] - rtl["cycles"]) <= MOST_AT_WORST * rtl["cycles"]
