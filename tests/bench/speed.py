"""Measures hexlane on the vocoder beside ONNX Runtime, and the RTL beside the model, in CPU time."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build" / "hexlane"
PUBLIC_FILES = Path(os.environ.get("HEXLANE_TEST_DATA", ROOT.parent / "shared"))
CONVERTED_VOCODER = PUBLIC_FILES / "models" / "qnn" / "vocoder_htp.oneline.cpp"
FRAMES, CHANNELS, HIDDEN = 1152, 512, 2048
PRODUCTS = 24  # The vocoder's MACs, to within half a percent; the time is scaled by the rest.
REPEATS = 5
COSIMULATED = "builtin:vocoder:sequence=32,layers=1,hidden=64,ffn=256"  # It keeps every block busy.
COMPILE_LIMITS = {"builtin:resnet50": 1, "builtin:bert": 3}  # In seconds.
RTL_CHOICES = ("vector", "matrix", "dma", "tcm", "all")


@dataclass
class Usage:
    seconds: float
    peak_mb: float


class Peer:
    """A chain of the vocoder's matrix products. With both operands unsigned, they are exact."""

    macs = PRODUCTS * FRAMES * CHANNELS * HIDDEN

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        constants: dict[str, np.ndarray] = {
            "scale": np.array(0.01, np.float32),
            "zero": np.array(128, np.uint8),
        }
        nodes = []
        for index in range(PRODUCTS):
            shape = (HIDDEN, CHANNELS) if index % 2 else (CHANNELS, HIDDEN)
            constants[f"w{index}"] = random.integers(0, 256, shape, np.uint8)
            inputs = [f"x{index}", "scale", "zero", f"w{index}", "scale", "zero", "scale", "zero"]
            nodes.append(helper.make_node("QLinearMatMul", inputs, [f"x{index + 1}"]))
        ends = [
            [helper.make_tensor_value_info(f"x{index}", TensorProto.UINT8, [FRAMES, CHANNELS])]
            for index in (0, PRODUCTS)
        ]
        weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        graph = helper.make_graph(nodes, "products", ends[0], ends[1], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.input = random.integers(0, 256, (FRAMES, CHANNELS), np.uint8)

    def seconds(self) -> float:
        start = time.process_time()
        self.session.run(None, {"x0": self.input})
        return time.process_time() - start


def measure(*arguments: object) -> Usage:
    """The whole process. GNU time is its parent, so that the peak does not include this script's memory."""
    command = ["/usr/bin/time", "--format=%U %S %M", str(PROGRAM), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    user, system, peak_kib = map(float, done.stderr.splitlines()[-1].split())
    return Usage(user + system, peak_kib * 1024 / 1e6)


def print_cosimulation() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "small.hlx"
        measure("compile", COSIMULATED, "--config=tiny", "-o", program)
        print(f"\n{COSIMULATED} on tiny")
        for option in ("--strict", *(f"--rtl={blocks}" for blocks in RTL_CHOICES)):
            # GNU time counts hundredths of a second, which is too coarse for the model alone.
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            figures = subprocess.check_output([PROGRAM, "run", program, "--config=tiny", option, "--json"])
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            cycles = json.loads(figures)["cycles"]
            print(f"{option:<32}{seconds:>8.2f} s{cycles:>12,} cycles{cycles / seconds:>14,.0f} a second")


def main() -> int:
    model = CONVERTED_VOCODER if CONVERTED_VOCODER.exists() else "builtin:vocoder"
    macs = json.loads(subprocess.check_output([PROGRAM, "run", model, "--timing-only", "--json"]))["macs"]
    peer = Peer()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "vocoder.hlx"
        # Taking turns gives both sides the same share of whatever else the host is doing.
        rounds = [
            (
                peer.seconds() * macs / Peer.macs,
                measure("compile", model, "-o", program).seconds,
                measure("run", program).seconds,
                measure("run", program, "--timing-only").seconds,
            )
            for _ in range(REPEATS)
        ]
        compile_times = {
            name: min(measure("compile", name, "-o", program).seconds for _ in range(REPEATS))
            for name in COMPILE_LIMITS
        }
    native, compiling, full, timing = map(min, zip(*rounds, strict=True))
    rows = [
        (f"Values and cycles ({full:.2f} s)", full / native, 4, "x ONNX Runtime"),
        (f"Timing only ({timing:.2f} s)", timing / native, 1, "x ONNX Runtime"),
        ("Import and compile", compiling, 2, "s"),
        *((f"Compile {name}", compile_times[name], limit, "s") for name, limit in COMPILE_LIMITS.items()),
        ("Peak memory, graph to report", measure("run", model).peak_mb, 400, "MB"),
        ("Peak memory, with --check", measure("run", model, "--check").peak_mb, 400, "MB"),
    ]
    print(f"{Path(model).name}: {macs:,} MACs; best of {REPEATS}")
    print(f"{f'ONNX Runtime {onnxruntime.__version__}':<32}{native:>8.2f} s")
    for name, value, limit, unit in rows:
        print(f"{name:<32}{value:>8.2f} {unit:<16}{'within' if value <= limit else 'MISSES'} {limit}")
    print_cosimulation()
    return 0 if all(value <= limit for _, value, limit, _ in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
