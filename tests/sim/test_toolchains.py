"""Choosing a toolchain profile, and what a run says about it."""

import json

import pytest

import hexlane as package
from harness import hexlane, refusal, report, without_host
from sweeps import run_sweep

GEMM = "builtin:gemm:96x64x80"
KEY = "toolchain.dispatch_cycles"
RETIRED = "vector.least_pixel_bytes"


def profile_of(*arguments):
    toolchain = json.loads(hexlane("configs", *arguments, "--json").stdout)["toolchain"]
    return toolchain["name"], toolchain["dispatch_cycles"]


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def mine(tmp_path):
    save(tmp_path / "profiles" / "parent.yaml", "version: 1\ndispatch_cycles: 12.5\n")
    return save(tmp_path / "profiles" / "mine.yaml", "version: 1\nextends: parent.yaml\n")


def test_the_chips_name_qnn_and_base_names_a_profile_of_zeros():
    assert {profile_of(chip)[0] for chip in ("v68", "v73", "v75", "v79", "v81")} == {"qnn"}
    toolchain = report(GEMM, "--timing-only")["config"]["toolchain"]
    assert toolchain.pop("name") == "hexlane"
    assert set(toolchain.values()) == {0}


@pytest.mark.parametrize(
    "text",
    [
        f"toolchain: qnn\n{KEY}: 7\n",
        "toolchain: {extends: qnn, dispatch_cycles: 7}\n",
        "toolchain: {name: qnn, dispatch_cycles: 7}\n",
        f"extends: v75\n{KEY}: 7\n",
    ],
)
def test_a_configs_numbers_belong_to_its_profile(tmp_path, mine, text):
    config = save(tmp_path / "chip.yaml", text)
    assert profile_of(config) == profile_of(config, "--toolchain=qnn") == ("qnn", 7)
    assert profile_of(config, "--toolchain=hexlane") == ("hexlane", 0)
    assert profile_of(config, "--set=toolchain=hexlane") == ("hexlane", 0)
    assert profile_of(config, "--toolchain", mine) == ("mine", 12.5)
    assert profile_of(config, f"--set={KEY}=3", "--toolchain", mine) == ("mine", 3)
    assert profile_of(config, f"--set={KEY}=3", "--set=toolchain=hexlane") == ("hexlane", 3)
    child = save(tmp_path / "child.yaml", "extends: chip.yaml\ntoolchain: profiles/mine.yaml\n")
    assert profile_of(child) == ("mine", 12.5)


def test_a_printed_config_needs_no_other_file(tmp_path, mine):
    text = hexlane("configs", "tiny", "--toolchain", mine, "--set=dram.type=lpddr5").stdout
    mine.unlink()
    printed = save(tmp_path / "printed.yaml", text)
    assert hexlane("configs", printed).stdout == text
    assert profile_of(printed) == ("mine", 12.5)
    assert profile_of(printed, "--toolchain=hexlane") == ("hexlane", 0)


def test_a_file_does_not_pass_for_a_built_in_profile(tmp_path):
    assert profile_of("--toolchain", save(tmp_path / "qnn.yaml", "dispatch_cycles: 1")) == ("./qnn.yaml", 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 2", "version"),
        ("version: 1\ndispatch_cycle: 2", "bad.yaml:2"),
        ("version: 1\ndispatch_cycles: -1", f"bad.yaml:2: {KEY} must be from 0"),
        ("dispatch_cycles: many", "needs a number"),
        ("extends: bad.yaml", "circle"),
        ("extends: qn", "neither a file nor a toolchain profile (hexlane, qnn)"),
        ("[1]", "bad.yaml"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, text, cause):
    assert cause in refusal("run", GEMM, "--toolchain", save(tmp_path / "bad.yaml", text))


def test_a_program_keeps_the_toolchain_that_made_it(tmp_path, mine):
    program = tmp_path / "p.hlx"
    hexlane("compile", GEMM, "--toolchain", mine, "-o", program)
    direct, later = report(GEMM, "--toolchain", mine), report(program, "--set=toolchain=qnn")
    assert later["toolchain"]["name"] == "mine"
    assert (later["toolchain"], later["config"]) == (direct["toolchain"], direct["config"])
    hexlane("disasm", program, "-o", tmp_path / "p.s")
    hexlane("asm", tmp_path / "p.s", "-o", tmp_path / "again.hlx")
    assert report(tmp_path / "again.hlx", "--toolchain", mine)["toolchain"] == direct["toolchain"]
    assert "under 'mine'" in refusal("run", program, "--toolchain=hexlane")
    # The estimate was for another chip.
    assert report(program, "--set=dram.gb_per_s=5")["toolchain"] == {
        "name": "mine",
        "likely_ms": None,
        "best": None,
    }
    hexlane("compile", GEMM, "-o", program)
    assert report(program, "--set=toolchain=qnn")["config"] == report(GEMM)["config"]


def test_the_report_estimates_what_this_compiler_would_do(tmp_path, mine):
    run = (GEMM, "--set=launch_us=2", "--timing-only")
    own, other = report(*run), report(*run, "--toolchain", mine, "--out", tmp_path)
    assert own["toolchain"] == {"name": "hexlane", "likely_ms": None, "best": None}
    best = other["toolchain"]["best"]
    assert best["estimated_cycles"] == own["estimated_cycles"]
    assert best["estimated_latency_ms"] == pytest.approx(own["estimated_cycles"] / 1478e3 + 0.002)
    assert best["ratio"] == pytest.approx(other["latency_ms"] / best["estimated_latency_ms"])
    assert "estimated" in best["note"]
    assert "--toolchain hexlane simulates it" in best["note"]
    assert best["note"] in hexlane("run", *run, "--toolchain", mine).stdout
    assert "at best" not in hexlane("run", *run).stdout


def test_the_estimate_is_of_the_launch_that_is_reported(tmp_path, mine):
    run = ("builtin:gemm:1x1024x1024", "--iterations=3")
    other = report(*run, "--toolchain", mine)
    best = other["toolchain"]["best"]
    assert best["estimated_cycles"] == report(*run)["estimated_cycles"]
    assert best["ratio"] == pytest.approx(other["cycles"] / best["estimated_cycles"])
    hexlane("compile", *run, "--toolchain", mine, "-o", tmp_path / "p.hlx")
    assert report(tmp_path / "p.hlx")["toolchain"]["best"] is None


def test_a_python_configs_rtl_section_is_read(tmp_path):
    config = {"extends": "tiny", "rtl": {"matrix": {"files": [str(tmp_path / "absent.sv")]}}}
    with pytest.raises(package.InputError, match=r"absent\.sv"):
        package.run(GEMM, config, rtl=["matrix"])


def test_compare_names_the_profiles_and_memory_types(tmp_path, mine):
    report(GEMM, "--out", tmp_path / "a")
    report(GEMM, "--out", tmp_path / "b", "--toolchain", mine, "--set=dram.type=lpddr5")
    rows = [line.split() for line in hexlane("compare", tmp_path / "a", tmp_path / "b").stdout.splitlines()]
    for row in (["toolchain.name", "hexlane", "mine"], [KEY, "0", "12.5"], ["dram.type", "none", "lpddr5"]):
        assert row in rows


def test_a_sweep_varies_profiles_numbers_and_types(tmp_path, mine):
    models = [GEMM, {"model": GEMM, "name": "own", "toolchain": "hexlane"}]
    grid = {"toolchain": ["qnn", "profiles/mine.yaml"], KEY: [0, 400], "dram.type": ["none", "lpddr5x"]}
    rows, _ = run_sweep(tmp_path, models=models, grid=grid)
    assert [row["toolchain"] for row in rows] == ["qnn", "hexlane"] * 4 + [
        grid["toolchain"][1],
        "hexlane",
    ] * 4
    for row in rows:
        profile = mine if row["toolchain"].endswith(".yaml") else row["toolchain"]
        settings = [f"--set={key}={row[key]}" for key in (KEY, "dram.type")]
        assert int(row["cycles"]) == report(GEMM, "--toolchain", profile, *settings)["cycles"]


def test_a_changed_profile_is_not_taken_from_a_sweeps_cache(tmp_path, mine):
    for number, entries in ((1, 1), (1, 1), (2, 2)):
        mine.write_text(f"dispatch_cycles: {number}")
        run_sweep(tmp_path, models=[{"model": GEMM, "toolchain": "profiles/mine.yaml"}])
        assert len(list(tmp_path.glob("**/cache/*/*.json"))) == entries


def test_python_takes_a_profile_and_a_reports_config(mine):
    first = package.run(GEMM, {"dram.type": "lpddr4x"}, toolchain=mine).report
    assert (first["config"]["dram"]["type"], first["toolchain"]["name"]) == ("lpddr4x", "mine")
    assert without_host(package.run(GEMM, first["config"]).report) == without_host(first)
    replaced = package.run(GEMM, first["config"], toolchain="hexlane").report["config"]["toolchain"]
    assert (replaced["name"], replaced["dispatch_cycles"]) == ("hexlane", 0)


def test_the_retired_key_opens_in_files_and_is_refused_by_set(tmp_path):
    def notes(assumptions):
        return [note for note in assumptions if RETIRED in note and "--toolchain qnn" in note]

    plain = report(GEMM)
    old = report(GEMM, "--config", save(tmp_path / "old.yaml", "vector: {least_pixel_bytes: 128}"))
    assert (old["config"], old["cycles"]) == (plain["config"], plain["cycles"])
    assert len(notes(old["assumptions"])) == 1
    assert notes([hexlane("configs", tmp_path / "old.yaml").stderr])
    assert notes(package.run(GEMM, {RETIRED: 128}).report["assumptions"])
    assert notes([refusal("run", GEMM, f"--set={RETIRED}=128")])
    rows, _ = run_sweep(
        tmp_path, models=[GEMM], grid={RETIRED: [1, 128, 256]}, constraints=[f"{RETIRED} < 200"]
    )
    found = [(row[RETIRED], int(row["cycles"]), len(notes([row["assumptions"]]))) for row in rows]
    assert found == [("1", plain["cycles"], 0), ("128", plain["cycles"], 1)]


def test_a_key_with_names_takes_only_those(tmp_path):
    for value in ("ddr3", "1", "auto"):
        assert "one of none, lpddr4x, lpddr5, lpddr5x" in refusal("configs", f"--set=dram.type={value}")
    sweep = save(tmp_path / "sweep.yaml", f"models: ['{GEMM}']\nconstraints: ['dram.type > 1']")
    assert "takes only numbers" in refusal("sweep", sweep, "--out", tmp_path / "out")
