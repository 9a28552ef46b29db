"""Whole networks: values, cycles, and how they follow the machine."""

import numpy as np
import pytest

from harness import hexlane, report, run_with, without_host

MACS = 29_131_407_360
WEIGHT_BYTES = 25_337_394


@pytest.fixture(scope="module", params=["converted", "builtin"])
def vocoder(request):
    if request.param == "builtin":
        return "builtin:vocoder"
    return request.getfixturevalue("public_qnn") / "vocoder_htp.oneline.cpp"


@pytest.fixture(scope="module")
def full_run(vocoder, tmp_path_factory):
    return run_with(tmp_path_factory.mktemp("vocoder"), vocoder, {}, "--check")


def test_vocoder_is_checked_and_alive(full_run):
    outputs, figures = full_run
    (wave,) = outputs.values()
    assert figures["check"]["passed"]
    assert figures["check"]["elements_compared"] > 75_000_000  # All that is stored.
    assert wave.shape == (1, 589824)
    assert len(np.unique(wave)) >= 100
    assert np.isin(wave, [0, 255]).mean() < 0.05
    assert any("invented" in assumption for assumption in figures["assumptions"])


@pytest.mark.parametrize("setting", ["tcm.kib=256", "vector.bytes=64"])
def test_vocoder_gives_the_same_values_on_other_machines(vocoder, full_run, setting, tmp_path):
    outputs, figures = run_with(tmp_path, vocoder, {}, "--check", "--set", setting)
    assert figures["check"]["passed"]
    np.testing.assert_equal(outputs, full_run[0])


def test_vocoder_fills_the_machine(full_run):
    figures = full_run[1]
    assert figures["macs"] == MACS
    assert MACS / 16384 <= figures["cycles"] <= 3 * MACS / 16384
    assert figures["overlap"]["matrix_and_vector"] >= 0.15
    assert figures["overlap"]["exposed_dma"] < 0.1
    assert WEIGHT_BYTES < figures["dram"]["read_bytes"] < 1.15 * WEIGHT_BYTES
    assert figures["tcm"]["spilled_bytes"] == 0


def test_the_machine_matters(vocoder, full_run):
    small = report(vocoder, "--timing-only", "--set", "tcm.kib=256")
    assert small["dram"]["read_bytes"] > 1.2 * full_run[1]["dram"]["read_bytes"]
    assert min(small["tcm"]["spilled_bytes"], small["tcm"]["refetched_bytes"]) > 0
    assert (
        report(vocoder, "--timing-only", "--set", "vector.contexts=1")["cycles"] > 1.2 * full_run[1]["cycles"]
    )


def test_every_cycle_and_node_is_accounted_for(vocoder, full_run):
    figures = full_run[1]
    assert sum(layer["cycles"] for layer in figures["layers"]) == figures["cycles"]
    nodes = [node for layer in figures["layers"] for node in layer["nodes"]]
    assert len(nodes) == len(set(nodes)) == figures["check"]["nodes"]
    assert vocoder == "builtin:vocoder" or len(nodes) == 274
    for name, unit in figures["units"].items():
        assert min(unit["busy"], unit["stalled"], unit["idle"]) >= 0
        assert sum(layer["units"][name]["busy_cycles"] for layer in figures["layers"]) == unit["busy_cycles"]
        assert sum(instance["busy_cycles"] for instance in unit["instances"]) == unit["busy_cycles"]


def test_timing_only_changes_no_figure(vocoder, full_run):
    quick = report(vocoder, "--timing-only")
    for key in ("cycles", "dram", "tcm", "units", "overlap", "layers"):
        assert quick[key] == full_run[1][key]


def test_equal_runs_give_equal_reports(vocoder, full_run):
    assert without_host(report(vocoder, "--check")) == without_host(full_run[1])


def assert_strict_mode_agrees(model, *arguments):
    fast, strict = (report(model, "--timing-only", *arguments, *mode) for mode in ([], ["--strict"]))
    for key in ("cycles", "layers", "units", "tcm", "dram"):
        assert fast[key] == strict[key], key


@pytest.mark.parametrize("setting", ["cores=1", "tcm.kib=256", "tcm.banks=8"])
def test_strict_mode_agrees_on_the_vocoder(vocoder, setting):
    assert_strict_mode_agrees(vocoder, "--set", setting)


@pytest.mark.parametrize(
    "settings",
    [
        "cores=3 tcm.kib=256 dram.gb_per_s=200",
        "tcm.banks=4 dma.engines=3 dma.queue_depth=2 matrix.queue_depth=2",
        "vector.contexts=7 sync.token_latency=1 sync.command_latency=1",
    ],
)
def test_strict_mode_agrees_where_units_contend(settings):
    assert_strict_mode_agrees("builtin:mobilenet_v2", *(f"--set={setting}" for setting in settings.split()))


@pytest.mark.parametrize("config", ["base", "tiny"])
def test_convnext_block(public_qnn, config, tmp_path):
    block = public_qnn / "convnext_block"
    outputs, figures = run_with(
        tmp_path, block / "net.cpp", {"x": np.load(block / "x.npy")}, "--check", "--config", config
    )
    assert np.abs(outputs["t21"].astype(int) - np.load(block / "expected.npy")).max() <= 3
    assert figures["assumptions"] == ["Energy and area are uncalibrated estimates."]
    assert_strict_mode_agrees(block / "net.cpp", "--config", config)


def test_inspect_counts_the_converted_vocoder(public_qnn):
    text = hexlane("inspect", public_qnn / "vocoder_htp.oneline.cpp").stdout
    assert all(figure in text for figure in ("274", f"{MACS:,}", f"{WEIGHT_BYTES:,}", "115 Transpose"))


@pytest.mark.parametrize("size", ["1x1x1", "100x300x77", "512x512x512"])
def test_gemm(size):
    figures = report(f"builtin:gemm:{size}", "--check")
    assert figures["check"]["passed"]
    assert figures["macs"] == np.prod([int(extent) for extent in size.split("x")])


@pytest.mark.parametrize("config", ["base", "tiny"])
def test_mobilenet(public_qnn, config, tmp_path):
    outputs, figures = run_with(
        tmp_path, public_qnn / "mobilenetv2-12_net.json", {}, "--check", "--config", config
    )
    assert figures["macs"] == 300_774_272
    assert len(np.unique(*outputs.values())) >= 50


@pytest.mark.parametrize("config", ["base", "tiny"])
def test_text_encoder(public_qnn, config, tmp_path):
    outputs, figures = run_with(
        tmp_path, public_qnn / "text_encoder_htp_net.json", {}, "--check", "--config", config
    )
    assert figures["check"]["passed"]
    assert len(np.unique(outputs["text_emb"])) >= 100
    assert np.isin(outputs["text_emb"], [0, 255]).mean() < 0.05


def test_duration_predictor(public_qnn, tmp_path):
    """It has 16-bit activations and gives one number, which has to follow its inputs."""
    model, durations = public_qnn / "duration_predictor_htp_net.json", set()
    for seed in range(3):
        ids = np.random.default_rng(seed).integers(0, 163, (1, 128), np.int32)
        outputs, figures = run_with(tmp_path, model, {"text_ids": ids}, "--check")
        assert figures["check"]["passed"]
        durations.add(outputs["duration"].item())
    assert len(durations - {0, 65535}) == 3
