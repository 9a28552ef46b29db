"""Times a sweep of 200 ResNet-50 points on two cores, and holds every row against a run of its own."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import PROGRAM

MODEL = "builtin:resnet50"
GRID = {
    "tcm.kib": [1024, 2048, 4096, 8192, 16384],
    "vector.contexts": [2, 4],
    "matrix.n": [16, 32, 64, 128],
    "dram.gb_per_s": [12.5, 25, 50, 100, 200],
}
JOBS = 2
LIMIT_SECONDS = 180


def equals_a_run(row: dict[str, str]) -> bool:
    settings = [f"--set={key}={row[key]}" for key in GRID]
    run = json.loads(subprocess.check_output([PROGRAM, "run", MODEL, "--timing-only", "--json", *settings]))
    figures = {
        "cycles": run["cycles"],
        "latency_ms": run["latency_ms"],
        "energy_mj": run["energy"]["total_mj"],
        "area_mm2": run["area"]["total_mm2"],
        "mac_utilisation": run["units"]["matrix"]["mac_utilisation"],
        "dram_read_bytes": run["dram"]["read_bytes"],
        "tcm_peak_bytes": run["tcm"]["peak_bytes"],
    }
    return row["status"] == "ok" and all(float(row[name]) == value for name, value in figures.items())


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sweep.yaml").write_text(json.dumps({"models": [MODEL], "grid": GRID}))
        command = [str(PROGRAM), "sweep", "sweep.yaml", "--out=out", "--cache=cache", f"--jobs={JOBS}"]
        start = time.monotonic()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        with Path(folder, "out", "results.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
    start = time.monotonic()
    with ThreadPoolExecutor(JOBS) as pool:
        equal = sum(pool.map(equals_a_run, rows))
    ratio = seconds / (time.monotonic() - start)
    verdict = "within" if seconds <= LIMIT_SECONDS else "MISSES"
    print(
        f"\nSweep of {len(rows)} {MODEL} points on {JOBS} cores: {seconds:.0f} s, {verdict} {LIMIT_SECONDS}"
    )
    print(f"That is {ratio:.2f} times as long as single runs, which {equal} of the rows equal")
    return 0 if seconds <= LIMIT_SECONDS and equal == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
