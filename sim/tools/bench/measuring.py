"""CPU time and peak memory of whole processes, and a table of figures beside their limits."""

import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = ROOT / "build" / "hexlane"


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    peak_mb: float
    output: str


def measure_command(*command: object) -> Usage:
    """GNU time is its parent, so that the peak leaves out this script's memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = ["/usr/bin/time", "--format=%M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(seconds, int(done.stderr.splitlines()[-1]) * 1024 / 1e6, done.stdout)


def measure(*arguments: object, repeats: int = 1) -> Usage:
    """The quickest of some runs of hexlane."""
    return min(measure_command(PROGRAM, *arguments) for _ in range(repeats))


class Table:
    def __init__(self, title: str) -> None:
        print(f"\n{title}")
        self.status = 0

    def add(self, name: str, value: float, unit: str, limit: float, is_least: bool = False) -> None:
        holds = value >= limit if is_least else value <= limit
        self.status |= not holds
        print(f"{name:<64}{value:>9.2f} {unit:<6}{'meets' if holds else 'MISSES'} {limit}", flush=True)
