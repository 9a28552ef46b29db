"""Runs hexlane on the measured networks, and remembers the results for as long as nothing changes."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

Settings = dict[str, float]


@dataclass(frozen=True)
class Run:
    cycles: int
    latency_ms: float
    macs: int
    least_dram_bytes: int


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


class Simulator:
    def __init__(self, program: Path, cache: Path) -> None:
        self.program = program
        self.folder = cache / hashlib.sha256(program.read_bytes()).hexdigest()[:20]
        self.folder.mkdir(parents=True, exist_ok=True)

    def call(self, *arguments: object) -> str:
        command = [str(self.program), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
        return done.stdout

    def runs(self, model: Path, precision: str, config: Path, variants: list[Settings]) -> list[Run]:
        """The model is compiled once, for the first variant, and then timed on each."""
        options = [
            [f"--config={config}", *(f"--set={key}={value}" for key, value in variant.items())]
            for variant in variants
        ]
        machines = [json.loads(self.call("configs", config, *one[1:], "--json")) for one in options]
        key = digest((model.name, precision, [machine | {"name": ""} for machine in machines]))
        saved = self.folder / f"{key}.json"
        if not saved.exists():
            compiled = self.folder / f"{key}.hlx"
            self.call("compile", model, f"--precision={precision}", *options[0], "-o", compiled)
            reports = [
                json.loads(self.call("run", compiled, "--timing-only", "--json", *one)) for one in options
            ]
            compiled.unlink()
            figures = [
                [one["cycles"], one["latency_ms"], one["macs"], one["floor"]["dram_bytes"]] for one in reports
            ]
            partial = saved.with_suffix(".partial")
            partial.write_text(json.dumps(figures))
            partial.rename(saved)
        return [Run(*one) for one in json.loads(saved.read_text())]
