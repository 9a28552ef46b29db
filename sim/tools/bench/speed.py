"""Runs compiled networks beside ONNX Runtime's inference of the same files, in CPU time."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from measuring import Table, measure
from peer_networks import FOLDER, NETWORKS, onnx_file, session

REPEATS = 5
LIMITS = {"vocoder": 2, "resnet50": 2, "mobilenet_v2": 4, "bert": 4}  # Times ONNX Runtime.
TIMING_ONLY_LIMIT = 0.6
COMPILE_LIMITS = {"vocoder": 2, "resnet50": 1, "bert": 3}  # In seconds.
MEMORY_LIMIT_MB = 400


def compare(name: str, table: Table) -> None:
    peer, example = session(name), NETWORKS[name][1]
    program, given = FOLDER / f"{name}.hlx", FOLDER / f"{name}.npy"
    np.save(given, example)
    measure("compile", onnx_file(name), "-o", program)

    def infer(runtime: Any) -> float:
        start = time.process_time()
        runtime.run(None, {"x": example})
        return time.process_time() - start

    # Taking turns gives both sides the same share of whatever else the host is doing.
    rounds = [
        (
            min(infer(peer), infer(peer)),
            measure("run", program, "--json", "--input", given),
            measure("run", program, "--json", "--timing-only"),
        )
        for _ in range(REPEATS)
    ]
    native, full, timing = map(min, zip(*rounds, strict=True))
    if json.loads(full.output)["cycles"] != json.loads(timing.output)["cycles"]:
        raise SystemExit(f"{name}: --timing-only gives other cycles")
    against = f"against {native:.3f} s"
    table.add(f"{name}: {full.seconds:.3f} s {against}", full.seconds / native, "times", LIMITS[name])
    if name != "bert" and "vnni" in Path("/proc/cpuinfo").read_text():
        signed = session(name, signed_weights=True)
        quickest = min(infer(signed) for _ in range(2 * REPEATS))
        print(f"  signed weights, exact on this host: {quickest:.3f} s, {full.seconds / quickest:.1f} times")
    if name == "vocoder":
        title = f"{name}, timing only: {timing.seconds:.3f} s {against}"
        table.add(title, timing.seconds / native, "times", TIMING_ONLY_LIMIT)


def main() -> int:
    table = Table(f"Beside ONNX Runtime {onnxruntime.__version__} on one thread; best of {REPEATS}")
    for name in LIMITS:
        compare(name, table)
    for name, limit in COMPILE_LIMITS.items():
        usage = measure("compile", f"builtin:{name}", "-o", FOLDER / "builtin.hlx", repeats=REPEATS)
        table.add(f"Compile builtin:{name}", usage.seconds, "s", limit)
    for options in ([], ["--check"]):
        peak = measure("run", "builtin:vocoder", *options).peak_mb
        table.add(" ".join(["Peak memory of builtin:vocoder", *options]), peak, "MB", MEMORY_LIMIT_MB)
    return table.status


if __name__ == "__main__":
    sys.exit(main())
