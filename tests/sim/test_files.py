"""No command replaces what it reads, --out always holds one whole result, and download caches open."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

import hexlane as package
import qnn_writer
from harness import PROGRAM, ROOT, hexlane, read_csv, refusal, run_with
from onnx_models import Net
from sweeps import sweep_arguments, write_sweep

GEMM = "builtin:gemm:8x8x8"
X = np.float32([[1, -2, 3, 4]])
WEIGHTS = np.arange(4 * 400, dtype=np.float32).reshape(4, 400) % 7


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def save_product(folder):
    net = Net()
    model = net.model(net("MatMul", net.input(X), WEIGHTS))
    onnx.save(model, folder / "net.onnx", save_as_external_data=True, location="net.data")
    return ["net.onnx", "net.data"]


def save_qnn(folder):
    net = qnn_writer.Net()
    x = net.add(qnn_writer.Tensor("x0", X.shape, None, 0, "float32"))
    weights = net.add(qnn_writer.Tensor("w", (400, 4), None, 0, "float32", WEIGHTS.T.copy()))
    net.node("FullyConnected", [x, weights], qnn_writer.Tensor("y", (1, 400), None, 0, "float32"))
    net.write(folder)
    return ["net.cpp", "net.bin"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, with one of each kind of file that a command reads."""
    monkeypatch.chdir(tmp_path)
    save_product(tmp_path)
    save_qnn(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", X @ WEIGHTS)
    shutil.copytree(ROOT / "sim/examples/own_operator", "own")
    shutil.copy("net.bin", "other.bin")
    for name, text in {
        "parent.yaml": "extends: tiny\n",
        "child.yaml": "extends: parent.yaml\n",
        "main.s": '.data table\n.incbin "table.bin"\n.code\n.include "end.s"\n',
        "end.s": "halt\n",
        "table.bin": "1234",
        "layers.csv": "layer, 8, 8, 8,\n",
        "unit.sv": "module unit; endmodule\n",
        "tcm.f": "unit.sv\n",
        "rtl.yaml": "extends: tiny\nrtl: {tcm: {top: unit, files: [tcm.f]}}\n",
        "machine.yaml": "extends: tiny\n",
    }.items():
        Path(name).write_text(text)
    hexlane("asm", "main.s", "-o", "main.hlx")
    return tmp_path


def assert_refused(folder, command, *named):
    before = contents(folder)
    message = refusal(*command.split())
    assert [word for word in named if word not in message] == [], message
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run net.onnx --profile", "net.onnx"),
        ("run net.onnx --trace", "net.data"),
        ("run net.cpp --log", "net.bin"),
        ("run net.cpp --weights other.bin --profile", "other.bin"),
        ("run net.onnx --input x0=x.npy --trace", "x.npy"),
        ("run net.onnx --expect y.npy --log", "y.npy"),
        ("run main.s --config child.yaml --profile", "child.yaml"),
        ("run main.s --config child.yaml --profile", "parent.yaml"),
        ("run main.s --log", "end.s"),
        ("run main.s --trace", "table.bin"),
        ("run net.onnx --op-package own/package.yaml --trace", "own/package.yaml"),
        ("run net.onnx --op-package own/package.yaml --trace", "own/motion.s"),
        ("run main.s --config rtl.yaml --rtl tcm --wave", "unit.sv"),
        ("run main.s --config rtl.yaml --rtl tcm --coverage", "tcm.f"),
        ("rtl stress --config rtl.yaml --block tcm --coverage", "unit.sv"),
        ("compile net.onnx -o", "net.data"),
        ("compile net.onnx --input x.npy -o", "x.npy"),
        ("asm main.s -o", "main.s"),
        ("asm main.s -o", "end.s"),
        ("disasm main.hlx -o", "main.hlx"),
    ],
)
def test_an_option_does_not_replace_what_is_read(project, command, file):
    assert_refused(project, f"{command} {file}", f"{command.split()[-1]} would replace {file}")


@pytest.mark.parametrize(
    "spelling",
    ["./main.s", "{}/main.s", "own/../main.s", "new/../main.s", "new/../here/main.s", "soft", "hard"],
)
def test_no_spelling_or_link_hides_an_input(project, spelling):
    Path("soft").symlink_to("main.s")
    Path("hard").hardlink_to("main.s")
    Path("here").symlink_to("../" + project.name)
    spelling = spelling.format(project)
    assert_refused(project, f"run main.s --profile {spelling}", spelling, "the same file as main.s")
    if Path(spelling).exists():
        assert_refused(project, f"run {spelling} --profile main.s", spelling, "--profile")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run layers.csv", "layers.csv"),
        (f"rtl export {GEMM} --block matrix --config machine.yaml", "machine.yaml"),
        ("rtl sources --config rtl.yaml", "tcm.f"),
    ],
)
def test_a_folder_of_results_does_not_replace_what_is_read(project, command, file):
    assert_refused(project, f"{command} --out .", "would replace", file)


@pytest.mark.parametrize("file", ["results.csv", "scores.csv"])
def test_a_sweep_does_not_replace_what_it_reads(project, file):
    shutil.copy("layers.csv", "results.csv")
    write_sweep(project, models=[GEMM]).rename("scores.csv")
    source = write_sweep(project, models=["results.csv"]) if file == "results.csv" else file
    assert_refused(project, f"sweep {source} --cache cache --out .", "--out would replace", file)


def test_an_earlier_output_that_is_now_an_input_is_neither_replaced_nor_removed(project):
    net = Net()
    net.save(project, net("Neg", net("Abs", net.input(X @ WEIGHTS))))
    hexlane("run", "net.onnx", "--out", "out")
    for command in ("model.onnx --input", "model.onnx --timing-only --input", "net.onnx --expect"):
        assert_refused(project, f"run {command} out/outputs/n0_0.npy --out out", "--out", "n0_0.npy")
    Path("out/report.json").unlink()
    assert_refused(project, "run net.onnx --expect out/outputs/n0_0.npy --out out", "--out", "n0_0.npy")
    hexlane("run", "model.onnx", "--input", "out/outputs/n0_0.npy", "--out", "out")


@pytest.mark.parametrize(
    "options",
    [
        "--profile a --trace ./a",
        "--log new/a --trace new/b/../a",
        "--out new --profile new/report.json",
        "--out new --log new/outputs/n0_0.npy",
        "--out new --trace new",
    ],
)
def test_two_options_do_not_share_a_file(project, options):
    assert_refused(project, f"run net.onnx {options}", "would both write", *options.split()[::2])


def test_a_refusal_comes_before_the_work(project):
    Path("spin.s").write_text("spin:\njump spin\n")
    assert_refused(project, f"run spin.s --max-cycles {1 << 60} --trace spin.s", "--trace")


def test_python_does_not_replace_what_it_reads(project):
    program = package.compile("net.onnx", "child.yaml")
    shutil.copy("layers.csv", "results.csv")
    before = contents(project)
    for attempt in (
        lambda: package.run("net.onnx", inputs={"x0": "x.npy"}, trace="x.npy"),
        lambda: package.run("layers.csv", out=project),
        lambda: package.sweep({"models": ["results.csv"]}, ".", cache="cache"),
        lambda: program.save("net.data"),
        lambda: program.save(project / "parent.yaml"),
    ):
        with pytest.raises(package.InputError, match="would replace"):
            attempt()
    assert contents(project) == before
    program.save("x.npy")  # Only other calls have read it.
    assert Path("x.npy").read_bytes() == program.contents


OWN_FILES = {"notes.txt": b"mine", "outputs/mine.npy": b"mine too"}


def with_own_files(folder):
    (folder / "outputs").mkdir(parents=True)
    for name, data in OWN_FILES.items():
        (folder / name).write_bytes(data)
    return folder


def result_in(folder):
    """What a reader of the folder gets, less the times, which differ from run to run."""
    names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {
        str(name): re.sub(rb'_seconds": ?[-+.e\d]+', b"", (folder / name).read_bytes())
        for name in names
        if ".partial" not in str(name)
    }


def is_tidy(folder):
    return not any(path.is_symlink() or path.suffix == ".partial" for path in folder.rglob("*"))


@pytest.fixture(params=["run", "sweep"])
def rivals(request, tmp_path):
    """Two commands that end in --out, and what each leaves by itself. Runs share one output's name of two."""
    commands = []
    for size in (1, 2):
        folder = tmp_path / f"source{size}"
        folder.mkdir()
        if request.param == "run":
            net = Net()
            x = net.input(np.zeros(size, np.float32))
            model = net.save(folder, *[net(name, x) for name in ("Neg", "Abs", "Exp")][: size + 1 : size])
            commands.append(["run", model, "--trace", "out/trace.json", "--out", "out"])
        else:
            file = write_sweep(folder, models=[GEMM], grid={"cores": [size]})
            commands.append(["sweep", file, "--cache", tmp_path / "cache", "--out", "out"])
        with_own_files(folder / "out")
        subprocess.run([PROGRAM, *commands[-1]], cwd=folder, check=True, capture_output=True)
    with_own_files(tmp_path / "out")
    return commands, [result_in(tmp_path / f"source{size}" / "out") for size in (1, 2)]


def traced(folder, command, *options):
    strace = ["strace", "-qq", "-o", folder / "calls", *options]
    return subprocess.Popen([*strace, PROGRAM, *command], cwd=folder, stdout=subprocess.DEVNULL)


CHANGES = "/^(write|mkdir|rmdir|rename|link|symlink|unlink|flock)"


def test_a_kill_at_any_step_leaves_one_whole_result(tmp_path, rivals):
    (first, second), results = rivals
    out = tmp_path / "out"

    def restore():
        subprocess.run([PROGRAM, *first], cwd=tmp_path, check=True, capture_output=True)
        assert (result_in(out), is_tidy(out)) == (results[0], True)

    restore()
    assert traced(tmp_path, second, f"--trace={CHANGES}").wait() == 0
    calls = Counter(line.partition("(")[0] for line in (tmp_path / "calls").read_text().splitlines())
    survivors = set()
    for call, count in calls.items():
        for when in range(1, count + 1):
            restore()
            assert (
                traced(tmp_path, second, f"--inject={call}:signal=KILL:when={when}").wait() == -signal.SIGKILL
            )
            assert result_in(out) in results, (call, when)
            survivors.add(results.index(result_in(out)))
    assert survivors == {0, 1}


def test_commands_that_write_at_once_leave_one_whole_result(tmp_path, rivals):
    """Each rename is slowed, so that their writing overlaps."""
    commands, results = rivals
    for _ in range(3):
        runs = [traced(tmp_path, command, "--inject=/^rename:delay_exit=10ms") for command in commands * 2]
        assert [run.wait() for run in runs] == [0] * 4
        assert result_in(tmp_path / "out") in results
        assert is_tidy(tmp_path / "out")


def test_a_file_system_without_links_or_locks(tmp_path, rivals):
    for command, result in zip(*rivals, strict=True):
        lacks = ["--inject=/^(sym)?link:error=EPERM", "--inject=flock:error=ENOLCK"]
        assert traced(tmp_path, command, *lacks).wait() == 0
        assert (result_in(tmp_path / "out"), is_tidy(tmp_path / "out")) == (result, True)


def download(repository, folder, save, shared=()):
    """Lays the files out as Hugging Face's client does, and gives their links."""
    snapshot = repository / "snapshots" / "0123abcd" / folder
    snapshot.mkdir(parents=True)
    links = [snapshot / name for name in save(snapshot)]
    for number, link in enumerate(links):
        digest = hashlib.sha256(link.read_bytes()).hexdigest()
        stores = [repository / "blobs", repository.parent / "blobs" / digest[:2]]
        file = link
        for store in stores[: 2 if number in shared else 1]:
            store.mkdir(parents=True, exist_ok=True)
            blob = file.rename(store / digest)
            file.symlink_to(os.path.relpath(blob, file.parent))
            file = blob
    return links


@pytest.mark.parametrize("save", [save_product, save_qnn])
@pytest.mark.parametrize(("folder", "shared"), [("", ()), ("onnx/fp32", ()), ("onnx", [1]), ("", [0, 1])])
def test_a_model_opens_in_a_download_cache(tmp_path, save, folder, shared):
    model, _ = download(tmp_path / "hub" / "models--some--one", folder, save, shared)
    outputs, _ = run_with(tmp_path, model, {"x0": X})
    np.testing.assert_array_equal(*outputs.values(), X @ WEIGHTS)
    hexlane(*sweep_arguments(write_sweep(tmp_path, models=[str(model)]), tmp_path / "swept"))
    assert read_csv(tmp_path / "swept" / "results.csv")[0]["status"] == "ok"


@pytest.mark.parametrize("place", ["data", "hub/models--other/blobs/data", "hub/models--one/refs/data"])
@pytest.mark.parametrize("through_blob", [False, True])
def test_external_data_in_a_download_cache_leads_nowhere_else(tmp_path, place, through_blob):
    model, data = download(tmp_path / "hub" / "models--one", "onnx", save_product)
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(data, tmp_path / place)
    link = data.resolve() if through_blob else data
    link.unlink()
    link.symlink_to(tmp_path / place)
    assert "leads out of the model's folder" in refusal("run", model)


def test_a_folder_of_blobs_that_is_a_link_is_no_download_cache(tmp_path):
    model, _ = download(tmp_path / "models--one", "", save_product)
    (tmp_path / "models--one" / "blobs").rename(tmp_path / "private")
    (tmp_path / "models--one" / "blobs").symlink_to(tmp_path / "private")
    assert "leads out of the model's folder" in refusal("run", model)
