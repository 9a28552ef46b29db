"""hexlane fit, on latencies of machines whose numbers the tests know."""

import csv
import json
import shutil

import numpy as np
import pytest

from harness import ROOT, hexlane, read_csv, refusal, report
from sweeps import cached_points

SMALL = "builtin:gemm:64x64x64"
LARGE = "builtin:gemm:512x512x512"


def latency(model, *options):
    return report(model, "--timing-only", *options)["latency_ms"]


def settings(machine):
    return [f"--set={key}={value}" for key, value in machine.items()]


def write_rows(folder, header, rows):
    with (folder / "measured.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return folder / "measured.csv"


def fit(file, *options):
    return json.loads(hexlane("fit", file, "--json", "--cache", file.parent / "cache", *options).stdout)


def read_text(folder, text, *options):
    (folder / "measured.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return fit(folder / "measured.csv", "--steps", 0, *options)


MEASURED = [
    ("gemm:128x128x128", "w8a8"),
    ("gemm:2048x1024x1024", "w8a8"),
    ("gemm:8x2048x2048", "w8a8"),
    ("gemm:1024x512x512", "fp16"),
    ("gemm:1024x512x256", "w8a16"),
    ("gemm:16x1024x1024", "fp16"),
    ("vit:tiny,layers=1", "w8a8"),
    ("bert:layers=1,hidden=256,heads=4,ffn=1024", "w8a16"),
    ("vocoder:layers=1,sequence=32", "w8a8"),
    ("llm-decode:layers=1", "w4a16"),
]
UNSEEN = [
    ("mobilenet_v2", "w8a8"),
    ("mobilenet_v2:image=96", "fp16"),
    ("resnet50:image=128,width=50", "w8a8"),
    ("resnet50:image=160", "w8a16"),
    ("bert:layers=1", "w8a8"),
    ("bert:layers=1,sequence=256", "fp16"),
    ("vit:small,layers=1", "w8a8"),
    ("llm-prefill:layers=1", "w4a16"),
    ("vocoder:layers=2", "w8a8"),
    ("gemm:300x700x500", "fp16"),
]


def test_ten_noisy_runs_of_a_hidden_machine_predict_ten_other_networks(tmp_path):
    hidden = settings(
        {"clock_mhz": 1100, "launch_us": 20, "dram.gb_per_s": 75, "matrix.k": 8, "vector.contexts": 2}
    )
    noise = np.random.default_rng(0).normal(1, 0.03, len(MEASURED))
    rows = [
        (
            f"builtin:{model}",
            precision,
            factor * latency(f"builtin:{model}", "--precision", precision, *hidden),
        )
        for (model, precision), factor in zip(MEASURED, noise, strict=True)
    ]
    results = fit(
        write_rows(tmp_path, ["model", "precision", "latency_ms"], rows), "-o", tmp_path / "chip.yaml"
    )
    errors = []
    for model, precision in UNSEEN:
        case = (f"builtin:{model}", "--precision", precision)
        errors.append(latency(*case, "--config", tmp_path / "chip.yaml") / latency(*case, *hidden) - 1)
    assert np.abs(errors).mean() < 0.05
    assert results["errors"]["start"]["mean"] > 0.25


def test_chips_share_a_toolchains_number_and_a_fold_falls_back_on_the_guess(tmp_path):
    # Only the encoder has norms, and both chips have another launch than their configs say.
    encoder = "builtin:vit:tiny,layers=1"
    rows = []
    for name, contexts, launch in (("two", 2, 10), ("four", 4, 30)):
        config = tmp_path / f"{name}.yaml"
        config.write_text(f"vector.contexts: {contexts}\ntoolchain.norm_packets: 250\n")
        hidden = ("--config", config, *settings({"toolchain.norm_packets": 300, "launch_us": launch}))
        rows += [(model, config.name, latency(model, *hidden)) for model in (SMALL, LARGE, encoder)]
    file = write_rows(tmp_path, ["model", "config", "latency_ms"], rows)
    results = fit(file, "--vary=toolchain.norm_packets=10:150:1000", "--vary=launch_us")
    assert results["numbers"]["shared"]["toolchain.norm_packets"]["value"] == pytest.approx(300, rel=0.05)
    launches = {name: own["launch_us"]["value"] for name, own in results["numbers"]["configs"].items()}
    assert launches == pytest.approx({"two": 10, "four": 30}, rel=0.05)
    assert results["without_family"][encoder]["shared"]["toolchain.norm_packets"] == 150


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """Exact latencies of 8-bit products, from a config file with another launch and bandwidth."""
    folder = tmp_path_factory.mktemp("fit")
    (folder / "mine.yaml").write_text("matrix: {k: 8}\n")
    hidden = ["--config", folder / "mine.yaml", *settings({"launch_us": 30, "dram.gb_per_s": 30})]
    shapes = ["64x64x64", "128x64x256", "8x1024x1024", "4x2048x1024", "512x512x512", "1024x1024x1024"]
    rows = [
        (f"builtin:gemm:{shape}", latency(f"builtin:gemm:{shape}", *hidden), f"family {index // 2}")
        for index, shape in enumerate(shapes)
    ]
    file = write_rows(folder, ["model", "latency_ms", "family"], rows)
    options = ("--config", folder / "mine.yaml")
    return file, options, fit(file, *options, "-o", folder / "deep" / "chip.yaml", "--out", folder / "out")


def test_it_finds_what_differs_and_keeps_what_the_data_cannot_determine(products):
    file, _, results = products
    numbers = results["numbers"]["configs"]["mine"]
    assert numbers["launch_us"]["value"] == pytest.approx(30, rel=0.03)
    assert numbers["dram.gb_per_s"]["value"] == pytest.approx(30, rel=0.03)
    assert numbers["launch_us"]["determined"]
    assert numbers["dram.gb_per_s"]["determined"]
    machine = report(SMALL, "--config", file.parent / "deep" / "chip.yaml")["config"]
    for key, value in {"matrix.passes_fp16": 4, "matrix.passes_16bit": 2, "vector.contexts": 4}.items():
        section, name = key.split(".")
        assert (numbers[key]["determined"], numbers[key]["value"], machine[section][name]) == (
            False,
            value,
            value,
        )
    assert machine["matrix"]["k"] == 8


def test_every_prediction_is_a_plain_run(products):
    file, options, results = products
    for row in results["rows"]:
        fold = results["without_family"][row["family"]]["configs"]["mine"]
        assert row["held_out_ms"] == pytest.approx(
            latency(row["model"], *options, *settings(fold)), rel=1e-12
        )
        fitted = latency(row["model"], "--config", file.parent / "out" / "mine.yaml")
        assert row["fitted_ms"] == pytest.approx(fitted, rel=1e-12)
    errors = [abs(row["held_out_ms"] / row["measured_ms"] - 1) for row in results["rows"]]
    expected = {"mean": np.mean(errors), "median": np.median(errors), "worst": max(errors)}
    assert results["errors"]["held_out"] == pytest.approx(expected)
    assert json.loads((file.parent / "out" / "fit.json").read_text()) == results
    assert len(read_csv(file.parent / "out" / "rows.csv")) == len(errors)


def test_a_second_fit_comes_from_the_cache(products):
    file, options, results = products
    before = cached_points(file.parent / "cache")
    assert fit(file, *options) == results
    summary = hexlane("fit", file, *options, "--cache", file.parent / "cache").stdout
    assert cached_points(file.parent / "cache") == before
    assert summary.count("the data cannot determine it") >= 3
    assert "left out" in summary


def test_a_family_has_no_say_in_its_own_prediction(tmp_path):
    """Only the fp16 rows know that fp16 is slow, and an outlier among the others pulls nothing along."""
    rows = [
        (model, precision, precision, latency(model, "--precision", precision, "--set=matrix.passes_fp16=8"))
        for model in (LARGE, "builtin:gemm:1024x512x512", "builtin:gemm:512x1024x768")
        for precision in ("w8a8", "fp16")
    ]
    rows.append((SMALL, "w8a8", "outlier", 3 * latency(SMALL)))
    file = write_rows(tmp_path, ["model", "precision", "family", "latency_ms"], rows)
    results = fit(file, "--vary", "matrix.passes_fp16", "--vary", "clock_mhz", "--held-out-only")
    numbers = results["numbers"]["configs"]["base"]
    assert numbers["matrix.passes_fp16"]["value"] == 8
    assert numbers["clock_mhz"]["value"] == pytest.approx(1478, rel=0.03)
    assert results["without_family"]["fp16"]["configs"]["base"]["matrix.passes_fp16"] == 4
    assert all(row["held_out_error"] < -0.2 for row in results["rows"] if row["precision"] == "fp16")
    assert results["errors"]["fitted"] is None


def test_many_rows_on_several_configs_within_bounds(tmp_path):
    clocks = {"slow": 900, "fast": 2400}
    rows = []
    for name, clock in clocks.items():
        (tmp_path / f"{name}.yaml").write_text("dram: {gb_per_s: 400}\n")
        for size in range(256, 1024, 36):
            model = f"builtin:gemm:{size}x512x512"
            measured = latency(model, "--config", tmp_path / f"{name}.yaml", f"--set=clock_mhz={clock}")
            rows.append((model, f"{name}.yaml", measured, size // 256))
    file = write_rows(tmp_path, ["model", "config", "latency_ms", "family"], rows)
    results = fit(file, "--vary=clock_mhz", "--vary=fast:clock_mhz=1000:2000", "-o", tmp_path / "chips")
    slow, fast = (results["numbers"]["configs"][name]["clock_mhz"] for name in clocks)
    assert (slow["value"], slow["at_bound"]) == (pytest.approx(900, rel=0.02), False)
    assert (fast["value"], fast["at_bound"]) == (2000, True)
    assert report(SMALL, "--config", tmp_path / "chips" / "fast.yaml")["config"]["clock_mhz"] == 2000
    assert set(results["without_config"]) == set(clocks)
    assert all(-1.1 < row["sensitivities"]["clock_mhz"] < -0.7 for row in results["rows"])
    assert "name a folder" in refusal("fit", file, "-o", tmp_path / "one.yaml")


def test_a_saved_program_is_timed_on_each_machine(tmp_path):
    hexlane("compile", LARGE, "-o", tmp_path / "large.hlx")
    measured = latency(tmp_path / "large.hlx", "--set=dram.gb_per_s=25")
    file = write_rows(tmp_path, ["model", "latency_ms"], [("large.hlx", measured)] * 3)
    numbers = fit(file, "--vary=dram.gb_per_s", "--vary=tcm.kib")["numbers"]["configs"]["base"]
    assert (numbers["dram.gb_per_s"]["value"], numbers["tcm.kib"]["value"]) == (
        pytest.approx(25, rel=0.03),
        8192,
    )


def test_no_steps_only_report_and_rows_take_a_sweeps_options(tmp_path):
    shutil.copy(ROOT / "docs" / "examples" / "conv.onnx", tmp_path)
    text = (
        "model,latency_ms,precision,quantise_io,shapes\nconv.onnx,1,W8A8,TRUE,image=1x16x16x16\nconv.onnx,2\n"
    )
    results = read_text(
        tmp_path, text, "--set=launch_us=5", "--vary=clock_mhz=100:200", "-o", tmp_path / "c.yaml"
    )
    expected = [
        latency(tmp_path / "conv.onnx", *options) + 0.005
        for options in (("--precision=w8a8", "--quantise-io"), ())
    ]
    assert [row["held_out_ms"] for row in results["rows"]] == pytest.approx(expected)
    assert latency(tmp_path / "conv.onnx", "--config", tmp_path / "c.yaml") == pytest.approx(expected[1])


BERT = "builtin:bert:layers=1,sequence=8"


@pytest.mark.parametrize(
    "text",
    [
        f"model,latency_ms\n{BERT},1.25\n",
        f'Board\n\nModel,Latency (ms),Notes\r\n"{BERT}",1.25 ms,"warm,\nthen 5"" away"\r\n,,\r\n# end\n',
        f"\ufeffsep=;\nlatency_ms;model\n1,250;{BERT}\n",
        f"model\tlatency_ms\n{BERT}\t1.25E+00\n".encode("utf-16"),
    ],
)
def test_it_reads_what_spreadsheets_and_people_write(text, tmp_path):
    assert [(row["model"], row["measured_ms"]) for row in read_text(tmp_path, text)["rows"]] == [(BERT, 1.25)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,time\na,1\n", (), "no header with the columns model and latency_ms"),
        ("model,latency_ms\n", (), "no rows"),
        (
            f"model,latency_us\n{SMALL},1\n",
            (),
            "csv:1: column 'latency_us' is unknown; did you mean 'latency_ms'",
        ),
        (f"model,latency_ms,precison\n{SMALL},1,fp16\n", (), "did you mean 'precision'"),
        (f"model,latency_ms\n{SMALL},1\n{SMALL},#N/A\n", (), "csv:3: latency_ms needs a number"),
        (f"model,latency_ms\n{SMALL},0\n", (), "csv:2: latency_ms must be from"),
        (f"model,latency_ms\n{SMALL},\n", (), "csv:2: the row has no latency_ms"),
        (f"model,latency_ms\n{SMALL},1,5\n", (), "csv:2: the row has 3 cells"),
        (f'model,latency_ms\n{SMALL},"1,500"\n', (), "thousands or decimals"),
        (f"model,latency_ms,precision\n\n{SMALL},1,int3\n", (), "csv:3: 'int3' is not a precision"),
        (f"model,latency_ms,config\n{SMALL},1,v99\n", (), "csv:2: "),
        ("model,latency_ms\nmissing.onnx,1\n", (), "csv:2: missing.onnx"),
        (f"model,latency_ms\n{SMALL},1\n", ("--vary=clock",), "unknown config key 'clock'"),
        (f"model,toolchain,latency_ms\n{SMALL},qnn,1\n", (), "a toolchain belongs to a config"),
        (f"model,latency_ms\n{SMALL},1\n", ("--vary=clock_mhz=9:3",), "in rising order"),
        (f"model,latency_ms\n{SMALL},1\n", ("--vary=matrix.k=1.5:3",), "whole number"),
        (f"model,latency_ms\n{SMALL},1\n", ("--vary=v75:clock_mhz",), "no row has the config 'v75'"),
        (f"model,latency_ms\n{SMALL},1\n", ("--vary=vector.load_extra_cycles",), "needs bounds"),
        (f"model,latency_ms\n{SMALL},1\n", ("--steps=-1",), "--steps must be from 0"),
    ],
)
def test_bad_input_names_its_place_and_writes_nothing(text, options, message, tmp_path):
    (tmp_path / "measured.csv").write_text(text)
    assert message in refusal("fit", tmp_path / "measured.csv", "-o", tmp_path / "chip.yaml", *options)
    assert not (tmp_path / "chip.yaml").exists()


@pytest.mark.parametrize("victim", ["measured.csv", "mine.yaml", "conv.onnx"])
def test_it_overwrites_no_input(victim, tmp_path):
    shutil.copy(ROOT / "docs" / "examples" / "conv.onnx", tmp_path)
    (tmp_path / "mine.yaml").write_text("cores: 1\n")
    file = write_rows(tmp_path, ["model", "latency_ms"], [("conv.onnx", 1)])
    before = (tmp_path / victim).read_bytes()
    refusal("fit", file, "--config", tmp_path / "mine.yaml", "-o", tmp_path / victim)
    assert (tmp_path / victim).read_bytes() == before
