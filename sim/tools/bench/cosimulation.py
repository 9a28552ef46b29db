"""How fast each RTL block runs, beside the model."""

import json
import tempfile
from pathlib import Path

from measuring import measure

MODEL = "builtin:vocoder:sequence=32,layers=1,hidden=64,ffn=256"  # It keeps every block busy.
CHOICES = ("vector", "matrix", "dma", "tcm", "all")


def main() -> None:
    print(f"\n{MODEL} on tiny")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "small.hlx"
        measure("compile", MODEL, "--config=tiny", "-o", program)
        for option in ("--strict", *(f"--rtl={blocks}" for blocks in CHOICES)):
            usage = measure("run", program, "--config=tiny", option, "--json")
            cycles = json.loads(usage.output)["cycles"]
            print(f"{option:<16}{cycles:>12,} cycles{cycles / usage.seconds:>14,.0f} a second")


if __name__ == "__main__":
    main()
