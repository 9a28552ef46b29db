"""Installs hexlane, and uses it as one module of platforms that are built outside the tree."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, TRACES, hexlane, report
from mlir_texts import Function

pytestmark = pytest.mark.full

DONE, REFUSED, FAULT, ABORTED = 2, 3, 4, 5
NETWORK = "builtin:mobilenet_v2:image=33,width=25,classes=100"
EMBEDDINGS = "builtin:bert:sequence=13,layers=1,hidden=48,heads=3,ffn=80,vocabulary=100"

# Every way to reach DRAM, with writes that are right only if they land in order.
EVERY_ACCESS = """
.input x, u8, [1024]
.output y, u8, [1520]
.data first
  .descriptor fill=-1, dst=y, bytes=1504, next=load
load:
  .descriptor src=x + 3, dst=0, bytes=500, next=cover
cover:
  .descriptor fill=0x0102030405060708, dst=470, bytes=20, next=across
across:
  .descriptor src=x + 1, dst=y + 517, bytes=200, count0=2, src_stride0=300, dst_stride0=201, next=again
again:
  .descriptor fill=0x1122334455667788, dst=y + 890, bytes=100, next=rows
rows:
  .descriptor src=indices, dst=2048, bytes=16
pick:
  .descriptor indexed=1, src=x, dst=y + 1024, bytes=50, count0=4, src_stride0=100, dst_stride0=50, next=out
out:
  .descriptor src=0, dst=y, bytes=500
indices:
  .i32 7, -1, 10, 0
.code
  { mov r3, first; mov r4, pick; mov r5, 2048; mov r6, i32 }
  { mov r7, 10; mov r8, x; mov r9, y }
  dma.start e0, r3, r0, r0
  dma.signal e0, t0
  dma.wait e0, t0, 1
  dma.index e0, r5, r6, r7
  dma.start e0, r4, r0, r0
  ld.d r10, [r8 + 8]
  st.d [r9 + 1504], r10
  { st.w [r9 + 1504], r7; ld.d r11, [r9 + 1504] }
  st.d [r9 + 1512], r11
  halt
"""

RACE = """
.input x, u8, [64]
.data load
  .descriptor src=x, dst=0, bytes=64
.code
  mov r3, load
  dma.start e0, r3, r0, r0
  ld.w r4, [r0]
  halt
"""

FAR_OUTPUT = """
.data store
  .descriptor src=0, dst=y, bytes=64
.output y, u8, [64], at=store + 0x200000
.code
  mov r3, store
  dma.start e0, r3, r0, r0
  halt
"""


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_outside(prefix, *sources):
    """Copies these folders out of the tree, and builds the last."""
    for source in sources:
        copy = shutil.copytree(source, prefix.parent / source.name, dirs_exist_ok=True)
    call("cmake", "-S", copy, "-B", copy / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", copy / "build")
    return copy / "build"


@pytest.fixture(scope="module")
def example(prefix):
    return build_outside(prefix, ROOT / "hw/examples/own_platform") / "own_platform"


@dataclass
class Job:
    """A program and its inputs, as files, and what `hexlane run` makes of them."""

    stem: Path
    outputs: bytes = b""
    figures: dict | None = None

    @property
    def arguments(self):
        return [self.stem.with_suffix(suffix) for suffix in (".hlx", ".in", ".out")]


def compiled(folder, name, model, config="tiny"):
    job = Job(folder / name)
    if "\n" in str(model):
        job.stem.with_suffix(".s").write_text(model)
        model = job.stem.with_suffix(".s")
    program, inputs, _ = job.arguments
    hexlane("compile", model, "--config", config, "-o", program)
    inputs.write_bytes(b"")
    return job


def inputs_of(program):
    file = program.read_bytes()
    description = json.loads(file[40 : 40 + int.from_bytes(file[16:24], "little")])
    return [region for region in description["regions"] if region["kind"] == "input"]


def with_reference(folder, name, model, config="tiny"):
    job = compiled(folder, name, model, config)
    program, inputs, _ = job.arguments
    random = np.random.default_rng(1)
    options, given = ["--config", config], b""
    for tensor in inputs_of(program):
        kind = np.dtype(tensor["type"][0] + str(int(tensor["type"][1:]) // 8))
        limit = min(tensor.get("limits") or [2 if kind.itemsize > 1 else 256])
        values = random.integers(0, limit, tensor["shape"]).astype(kind).tobytes()
        file = folder / f"{name}_{len(given)}.raw"
        file.write_bytes(values)
        options += ["--input", f"{tensor['name']}={file}"]
        given += values
    inputs.write_bytes(given)
    job.figures = report(program, *options, "--out", job.stem)
    job.outputs = b"".join(np.load(job.stem / output["file"]).tobytes() for output in job.figures["outputs"])
    assert len(set(job.outputs)) > 10
    return job


def run_example(example, jobs, *options, config="tiny", status=0):
    """The figures that it prints for each job, and its messages."""
    arguments = [argument for job in jobs for argument in job.arguments]
    done = call(example, "--config", config, *options, *arguments, status=status)
    lines = [line.split() for line in done.stdout.splitlines() if line.startswith("status=")]
    runs = [{key: int(value) for key, value in (word.split("=") for word in line)} for line in lines]
    assert len(runs) == len(jobs)
    for job, run in zip(jobs, runs, strict=True):
        assert run["status"] != DONE or job.arguments[2].read_bytes() == job.outputs
    return runs, done.stderr


@pytest.mark.parametrize("config", ["tiny", "base"])
def test_programs_run_one_after_another_with_the_outputs_of_hexlane_run(example, tmp_path, config):
    models = {"network": NETWORK, "embeddings": EMBEDDINGS, "accesses": EVERY_ACCESS}
    jobs = [with_reference(tmp_path, name, model, config) for name, model in models.items()]
    runs, _ = run_example(example, [*jobs, jobs[0]], config=config)
    assert runs[-1] == runs[0]
    for job, run in zip(jobs, runs, strict=False):
        assert run["ns"] >= run["cycles"] * 1000 / job.figures["config"]["clock_mhz"]


def test_the_platform_sees_every_byte_in_bursts(example, tmp_path):
    job = with_reference(tmp_path, "stream", TRACES / "4_double_buffer.s")
    (run,), _ = run_example(example, [job])
    tensor_bytes, descriptor_bytes = 32 * 8192, 2 * 64
    assert run["read"] == job.arguments[0].stat().st_size + descriptor_bytes + tensor_bytes
    assert run["written"] == tensor_bytes
    assert run["bursts"] >= 2 * tensor_bytes / job.figures["config"]["dma"]["burst_bytes"]


def test_a_slower_memory_costs_cycles_whether_it_annotates_or_waits(example, tmp_path):
    job = with_reference(tmp_path, "network", NETWORK)

    def cycles(*options):
        return run_example(example, [job], *options)[0][0]["cycles"]

    annotated = [cycles("--latency-ns", latency) for latency in (0, 100, 1000)]
    assert annotated[0] < annotated[1] < annotated[2]
    assert cycles("--latency-ns", 1000, "--waits") == pytest.approx(annotated[2], rel=0.01)


@pytest.mark.parametrize("style", [[], ["--waits"]])
def test_bursts_overlap_as_far_as_the_engine_allows(example, tmp_path, style):
    job = compiled(tmp_path, "stream", TRACES / "timing/dram_stream.s")
    job.arguments[1].write_bytes(bytes(32768))
    dma = report(job.arguments[0], "--config", "tiny")["config"]["dma"]
    round_trips = 1 + -(-32768 // (dma["burst_bytes"] * dma["outstanding"]))  # One is for the descriptor.
    slow, slower = (run_example(example, [job], "--latency-ns", ns, *style)[0][0] for ns in (1000, 1200))
    assert slower["cycles"] - slow["cycles"] == 100 * round_trips  # A cycle is 2 ns.


def test_each_failure_has_a_status_and_a_message_and_the_next_run_is_right(example, tmp_path):
    race = compiled(tmp_path, "race", RACE)
    race.arguments[1].write_bytes(bytes(64))
    failures = [
        (race, FAULT, "race on TCM address 0x0"),
        (compiled(tmp_path, "stuck", "wait t3, 1\nhalt\n"), FAULT, "waits for token t3"),
        (compiled(tmp_path, "wild", "ld.w r3, [r0 + 0x7000000]\nhalt\n"), FAULT, "is out of range"),
        (compiled(tmp_path, "far", FAR_OUTPUT), FAULT, "TLM_ADDRESS_ERROR_RESPONSE to a write of"),
        (compiled(tmp_path, "other", "vsplat.b v0, r0\nhalt\n", "base"), REFUSED, "vector.bytes=128, not 32"),
    ]
    jobs = [job for job, _, _ in failures] + [with_reference(tmp_path, "good", EVERY_ACCESS)]
    runs, errors = run_example(example, jobs, "--memory-kib", 1024, status=1)
    assert [run["status"] for run in runs] == [status for _, status, _ in failures] + [DONE]
    for message, (_, _, expected) in zip(errors.split("hexlane: ")[1:], failures, strict=True):
        assert expected in message
    assert "tinny" in call(example, "--config", "tinny", *race.arguments, status=2).stderr


def test_two_accelerators_a_disorderly_memory_and_a_clumsy_driver(prefix, tmp_path):
    probe = (
        build_outside(prefix, ROOT / "hw/examples/own_platform", ROOT / "tests/hw/platform_probe") / "probe"
    )
    compiled(tmp_path, "endless", "again:\njump again\n")
    models = {"accesses": EVERY_ACCESS, "network": NETWORK, "embeddings": EMBEDDINGS}
    jobs = {name: with_reference(tmp_path, name, model) for name, model in models.items()}
    lines = call(probe, *jobs, cwd=tmp_path).stdout.splitlines()
    seen = dict(line.split(": ", 1) for line in lines if ": " in line)
    for name, job in jobs.items():
        for accelerator in ("first", "second"):
            assert seen[f"{accelerator}_{name}"] == f"{DONE} "
            assert (tmp_path / f"{accelerator}_{name}.out").read_bytes() == job.outputs
    for what, status, words in [
        ("nothing_set", REFUSED, "PROGRAM_BYTES is 0"),
        ("no_signature", REFUSED, "lacks the .hlx signature"),
        ("damaged", REFUSED, "checksum is wrong"),
        ("short", REFUSED, "cut short"),
        ("no_room", REFUSED, "but DATA_BYTES is"),
        ("wraps", REFUSED, "pass the end of the address space"),
        ("program_unmapped", FAULT, "fetching the program: the platform answered TLM_ADDRESS_ERROR_RESPONSE"),
        ("data_unmapped", FAULT, "in region '"),
        ("no_constants", FAULT, "a descriptor's bytes and counts"),
        ("limit", FAULT, "raise CYCLE_LIMIT"),
        ("abort", ABORTED, "thread 0"),
    ]:
        assert seen[what].startswith(f"{status} "), seen[what]
        assert words in seen[what]
    assert seen["running"] == "1 0"
    assert seen["identity"] == "14e4c5848"
    assert seen["start_twice"].endswith("TLM_GENERIC_ERROR_RESPONSE")
    assert seen["read_only"].endswith("TLM_COMMAND_ERROR_RESPONSE")
    assert seen["no_register"].endswith("TLM_ADDRESS_ERROR_RESPONSE")
    assert seen["one_byte"].endswith("TLM_BURST_ERROR_RESPONSE")
    assert int(seen["most_in_flight"]) > 8


def test_the_installed_program_and_library_find_their_parts(prefix, example, tmp_path):
    function = Function("4xi32")
    function.add("tosa.add", function.inputs * 2, "4xi32")
    model, inputs, outputs = (tmp_path / name for name in ("twice.mlir", "in.raw", "out.raw"))
    model.write_text(function.text())
    call(prefix / "bin/hexlane", "run", model, "--config", "tiny", "--check")
    np.int32([1, -2, 3, 4]).tofile(inputs)
    call(example, "--config", "tiny", model, inputs, outputs)
    assert np.fromfile(outputs, np.int32).tolist() == [2, -4, 6, 8]

    # A block that is built in leaves nothing in the cache.
    environment = {**os.environ, "HEXLANE_CACHE": str(tmp_path / "cache")}
    options = ["--config", "tiny", "--rtl", "tcm"]
    call(prefix / "bin/hexlane", "run", TRACES / "1_vector_add.s", *options, env=environment)
    assert not list(tmp_path.glob("cache/**/*.so"))


def test_the_library_exports_only_its_two_classes(prefix):
    lines = call(
        "nm", "--dynamic", "--defined-only", "--demangle", prefix / "lib/libhexlane_platform.so"
    ).stdout
    names = [line.split(" ", 2)[2] for line in lines.splitlines()]
    classes = ("hexlane::platform::Accelerator", "hexlane::platform::Executable")
    assert names
    assert [name for name in names if not any(owner in name for owner in classes)] == []
