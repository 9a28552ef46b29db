"""How time and memory grow with a network, from its import to its report."""

import sys
import tempfile
from pathlib import Path

from measuring import Table, measure

GROWTH_LIMIT = 12
GROWING = {
    "Ten times the layers": ("builtin:bert:hidden=256,heads=4,ffn=1024,vocabulary=1000,layers={}", 12),
    "Ten times the tensors": ("builtin:vocoder:layers=2,sequence={}", 192),
}
SPARSE = """
.scratch large, 1 << 36
  mov r3, large
  loop0 64
  st.w [r3], r0
  { mov r3, r3 + (1 << 30) }:endloop0
  halt
"""


def main() -> int:
    table = Table("Scale")
    token = measure("run", "builtin:llm-decode:llama-3-8b", "--precision=w4a16", "--timing-only")
    table.add("A token of Llama-3-8B, timing only", token.seconds, "s", 20)
    table.add("", token.peak_mb, "MB", 1000)
    for title, (model, size) in GROWING.items():
        small, large = (measure("run", model.format(size * factor), repeats=3) for factor in (1, 10))
        table.add(f"{title}: time", large.seconds / small.seconds, "times", GROWTH_LIMIT)
        table.add(f"{title}: memory", large.peak_mb / small.peak_mb, "times", GROWTH_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "sparse.s")
        program.write_text(SPARSE)
        table.add("64 words written across 64 GiB of DRAM", measure("run", program).peak_mb, "MB", 100)
    return table.status


if __name__ == "__main__":
    sys.exit(main())
