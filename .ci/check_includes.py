"""Checks that includes point down the layers, and that heavy headers stay where they belong."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAY_INCLUDE = {
    "isa": {"isa"},
    "hw": {"hw", "isa"},
    "compiler_bridge": {"compiler_bridge", "isa"},
    "sim": {"sim", "hw", "compiler_bridge", "isa"},
}
MLIR_PLUGIN = "compiler_bridge/import/mlir/plugin/"
INSTALLED_HEADERS = "hw/platform/include/"
STANDARD_HEADER = re.compile(r"[a-z_]+")
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)


def reason_against(source: str, header: str) -> str | None:
    layer, target = source.split("/")[0], header.split("/")[0]
    if target in MAY_INCLUDE and target not in MAY_INCLUDE[layer]:
        return f"{layer} may not include {target}"
    if header.startswith(("systemc", "tlm", "hw/model/")) and layer != "hw":
        return "SystemC stays inside hw"
    is_installed = source.startswith(INSTALLED_HEADERS)
    if is_installed and not STANDARD_HEADER.fullmatch(header):
        return "an installed header needs only SystemC, TLM and the standard library"
    if source.startswith("hw/examples/") and target in MAY_INCLUDE:
        return "an example uses only what is installed"
    is_mlir = header.startswith(("mlir/", "llvm/", MLIR_PLUGIN))
    if is_mlir and not source.startswith(MLIR_PLUGIN):
        return "MLIR stays inside its plug-in"
    is_arithmetic = header.startswith(("isa/semantics/", "compiler_bridge/kernels/"))
    if source.startswith("compiler_bridge/reference/") and is_arithmetic:
        return "the reference shares no arithmetic with what it checks"
    return None


def violations() -> Iterator[str]:
    for layer in MAY_INCLUDE:
        for path in sorted((ROOT / layer).rglob("*")):
            if path.suffix not in (".h", ".cpp"):
                continue
            source = path.relative_to(ROOT).as_posix()
            for header in INCLUDE.findall(path.read_text()):
                if reason := reason_against(source, header):
                    yield f"{source}: includes {header}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
