"""The presets of real chips, and the tool that fits them."""

import json
import re
from statistics import mean

import pytest

from calibrate import likely_range
from harness import ROOT, hexlane, report
from measurements import TABLES, Network, Row, family_of, read_language_rows, read_rows
from networks import export
from publish import Prediction, write_fitted
from ranges import BY_CHIP, SHARED

# Vector contexts, MiB of TCM, GB/s at the pins and the best TMAC/s in 8 bits and in fp16, as published.
CHIPS = {
    "v68": (2, 2, 25.6, 2.1, 0),
    "v73": (4, 8, 67.2, 17.1, 4.4),
    "v75": (4, 8, 76.8, 23.1, 5.9),
    "v79": (6, 8, 84.8, 27.4, 7.3),
    "v81": (8, 8, 84.8, 38.1, 9.2),
}


def machine_of(chip):
    return json.loads(hexlane("configs", chip, "--json").stdout)


def value_of(machine, key):
    section, _, name = key.rpartition(".")
    return machine[section][name] if section else machine[name]


@pytest.fixture(scope="module")
def silicon(public_models):
    return public_models.parent / "silicon"


@pytest.mark.parametrize("chip", CHIPS)
def test_every_value_is_marked_and_few_are_fitted(chip):
    lines = (ROOT / "configs" / f"{chip}.yaml").read_text().splitlines()
    values = [line for line in lines if re.match(r" *(?!version|extends)[\w.]+: \S", line)]
    marks = [
        re.search(r"# (documented|measured|inferred|fitted|from the errors)", line)[1] for line in values
    ]
    assert marks.count("fitted") == len(BY_CHIP[chip]) <= 4


def test_the_profile_has_few_fitted_numbers():
    text = (ROOT / "configs" / "toolchains" / "qnn.yaml").read_text()
    assert {f"toolchain.{name}" for name in re.findall(r"(\w+): \S+ # fitted", text)} == set(SHARED)
    assert len(SHARED) <= 24


@pytest.mark.parametrize("chip", CHIPS)
def test_a_preset_is_its_chip_and_computes_correctly(chip):
    machine = machine_of(chip)
    contexts, mib, pins, best_tmacs, best_fp16_tmacs = CHIPS[chip]
    assert (machine["vector"]["contexts"], machine["tcm"]["kib"] / 1024) == (contexts, mib)
    assert machine["dram"]["gb_per_s"] == pins
    array = machine["matrix"]
    peak = array["m"] * array["n"] * array["k"] * machine["clock_mhz"] / 1e6
    assert peak >= best_tmacs
    assert peak / array["passes_fp16"] >= best_fp16_tmacs
    for key, bounds in (SHARED | BY_CHIP[chip]).items():
        assert bounds.low <= value_of(machine, key) <= bounds.high, key
    assert report("builtin:mobilenet_v2:image=64,classes=10", "--config", chip, "--check")["check"]["passed"]


@pytest.mark.parametrize("chip", CHIPS)
def test_streaming_weights_draws_at_most_nine_tenths_of_the_pins(chip):
    figures = report(
        "builtin:gemm:1x4096x4096", "--config", chip, "--set=interconnect.gb_per_s=0", "--timing-only"
    )
    assert 0.75 < figures["dram"]["gb_per_s"] / CHIPS[chip][2] <= 0.9


def test_the_summary_gives_a_range_only_under_a_fitted_profile():
    command = ("builtin:gemm:256x256x256", "--config=v75", "--timing-only")
    figures, numbers = report(*command), machine_of("v75")["toolchain"]
    low, high = figures["toolchain"]["likely_ms"]
    assert low == pytest.approx(figures["latency_ms"] * (1 - numbers["likely_below"]))
    assert high == pytest.approx(figures["latency_ms"] * (1 + numbers["likely_above"]))
    assert low < figures["latency_ms"] < high
    assert f"likely   {low:.3g} to {high:.3g} ms" in hexlane("run", *command).stdout
    assert "likely" not in hexlane("run", *command, "--toolchain=hexlane").stdout


def test_a_run_says_when_the_fit_has_hardly_seen_its_operators():
    def warns(*options):
        return (
            "hardly seen (fp32 arithmetic)"
            in hexlane("run", "builtin:gemm:256x256x256", "--timing-only", *options).stdout
        )

    assert warns("--config=v75", "--precision=fp32")
    assert not warns("--config=v75", "--precision=fp16")
    assert not warns("--precision=fp32")


def test_a_channels_first_image_costs_no_more_than_a_channels_last_one(public_models):
    [first] = public_models.parent.glob("cases/*/normalise_nchw.onnx")
    nchw, nhwc = (
        report(path, "--config=v73", "--precision=w8a8", "--timing-only")["latency_ms"]
        for path in (first, first.with_name("normalise_nhwc.onnx"))
    )
    assert nchw <= min(nhwc, 0.33) + 0.1


def test_variants_of_a_network_are_one_family(silicon):
    names = {row.network.name for table in TABLES for row in read_rows(silicon / table)}
    assert len(names) == 35
    for variants in ("whisper", "quicksrnet", "resnet[0-9]", "(distil_)?bert_base"):
        members = [name for name in names if re.match(variants, name)]
        assert len(members) > 1
        assert len({family_of(name) for name in members}) == 1


def test_the_likely_range_leaves_a_tenth_out_on_each_side():
    # Measurements of 0.51 to 1.49 times the prediction: the 10th is 0.6, and the 90th 1.4.
    rows = [Row(Network("", "", (), ()), "w8a8", "v75", (50 + step) / 100) for step in range(1, 100)]
    found = likely_range([Prediction(row, 1, 1, None) for row in rows])
    assert found == {"toolchain.likely_below": 0.4, "toolchain.likely_above": 0.4}


def test_only_values_that_are_marked_are_rewritten(tmp_path):
    config = tmp_path / "chip.yaml"
    config.write_text("interconnect:\n  gb_per_s: 9 # fitted\ndram:\n  gb_per_s: 10 # documented\n")
    write_fitted(config, {"interconnect.gb_per_s": 8.5})
    assert re.findall(r"gb_per_s: (\S+)", config.read_text()) == ["8.5", "10"]
    with pytest.raises(ValueError, match="'clock_mhz' is not marked"):
        write_fitted(config, {"clock_mhz": 1})


def test_the_small_language_model_agrees_with_silicon(silicon):
    rows = read_language_rows(silicon / "language_models.csv")
    [row] = [row for row in rows if (row.network.name, row.preset) == ("llama-3.2-1b token", "v79")]
    figures = report(row.network.constructor, "--config=v79", "--timing-only")
    assert figures["latency_ms"] == pytest.approx(row.latency_ms, rel=0.1)


@pytest.mark.full
def test_the_presets_still_agree_with_silicon(tmp_path, silicon):
    sample = {"mobilenet_v2", "resnet18", "squeezenet1_1", "xlsr", "yamnet"}
    rows = [row for table in TABLES for row in read_rows(silicon / table) if row.network.name in sample]
    for network in {row.network for row in rows}:
        export(network, silicon / "networks.py", tmp_path / f"{network.name}.onnx")

    def error(row):
        options = [f"--config={row.preset}", f"--precision={row.precision}", "--timing-only"]
        options += ["--quantise-io"] if row.has_quantised_io else []
        return abs(report(tmp_path / f"{row.network.name}.onnx", *options)["latency_ms"] / row.latency_ms - 1)

    assert mean(map(error, rows)) <= 0.13
