"""One table of options: the command line, Python and sweeps take the same ones, with the same effect."""

import re

import numpy as np
import pytest

import hexlane
from harness import ROOT, TRACES, report, without_host
from harness import hexlane as command
from onnx_models import Net
from sweeps import run_sweep

GEMM = "builtin:gemm:96x64x80"
ADD = TRACES / "1_vector_add.s"


def test_every_flag_of_run_is_in_python_and_in_the_manual():
    flags = set(re.findall(r"^ +(--[a-z-]+)", command("run", "--help").stdout, re.M))
    rows = dict(re.findall(r"^\| `(--[a-z-]+).*?` \| `(\w+)`", (ROOT / "docs/options.md").read_text(), re.M))
    assert flags - {"--config", "--set", "--json"} == rows.keys()
    assert set(rows.values()) == {"inputs", *hexlane.RunOptions.__annotations__}


def test_python_debugs_as_the_command_line_does(tmp_path, capfd):
    words = ["--log", tmp_path / "a.log", "--log-cycles=:200", "--profile", tmp_path / "a.txt", "--dump=0"]
    done = command("run", ADD, *words)
    hexlane.run(ADD, log=tmp_path / "b.log", log_cycles=":200", profile=tmp_path / "b.txt", dump=["0"])
    assert capfd.readouterr().err == done.stderr != ""
    for suffix in "log", "txt":
        assert (tmp_path / f"b.{suffix}").read_text() == (tmp_path / f"a.{suffix}").read_text() != ""


def test_python_expects_arrays():
    [(name, right)] = hexlane.run(ADD).outputs.items()
    near = right ^ 1
    hexlane.run(ADD, expect={name: right}, uninitialised=True)
    hexlane.run(ADD, expect=near, tolerance=1)
    with pytest.raises(hexlane.Mismatch, match=f"output '{name}' differs"):
        hexlane.run(ADD, expect=[near])
    with pytest.raises(hexlane.InputError, match="tolerance requires expect"):
        hexlane.run(ADD, tolerance=1)


def test_python_runs_rtl():
    ours = hexlane.run(GEMM, "tiny", rtl=["matrix", "dma"], back_pressure=0.2).report
    assert ours["rtl"] == ["matrix", "dma"]
    theirs = report(GEMM, "--config=tiny", "--rtl=matrix,dma", "--back-pressure=0.2")
    assert without_host(ours) == without_host(theirs)


def test_a_sweep_takes_strict_and_a_limit_of_cycles(tmp_path):
    network = "builtin:mobilenet_v2"
    options = {"fast": {}, "strict": {"strict": True}, "cut": {"max_cycles": 10}}
    rows, _ = run_sweep(
        tmp_path, models=[{"model": network, "name": name, **more} for name, more in options.items()]
    )
    cycles = [report(network, "--timing-only", *words)["cycles"] for words in ([], ["--strict"])]
    assert [int(row["cycles"]) for row in rows[:2]] == cycles
    assert "still running" in rows[2]["reason"]


def test_the_cache_knows_an_input_by_its_contents(tmp_path):
    net = Net()
    net.save(tmp_path, net("Relu", net.input(net.normal(4, 32))))

    def cached(file, scale):
        np.save(tmp_path / file, scale * net.inputs["x0"])
        _, summary = run_sweep(tmp_path, models=[{"model": "model.onnx", "inputs": {"x0": file}}])
        return "1 came from the cache" in summary

    assert [cached("a.npy", 1), cached("b.npy", 1), cached("b.npy", 1e6)] == [False, True, False]


def test_the_graph_can_be_printed_after_each_pass():
    def stage(name):
        return command("inspect", ROOT / "docs/examples/conv.onnx", "--stage", name).stdout

    assert "Unary.relu" in stage("fold-layouts")
    assert "Unary.relu" not in stage("fuse")
    assert stage("lower-moves") == stage("lowered")
