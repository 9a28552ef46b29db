"""Checks that includes point down the layers and never round in a circle, and that heavy headers stay put."""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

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


def includes() -> Iterator[tuple[str, str]]:
    for layer in MAY_INCLUDE:
        for path in sorted((ROOT / layer).rglob("*")):
            if path.suffix in (".h", ".cpp"):
                source = path.relative_to(ROOT).as_posix()
                yield from ((source, header) for header in INCLUDE.findall(path.read_text()))


def circles() -> Iterator[str]:
    """A folder and the one around it count as two."""
    uses: dict[PurePosixPath, dict[PurePosixPath, str]] = {}
    for source, header in includes():
        user, used = PurePosixPath(source).parent, PurePosixPath(header).parent
        if user != used and header.split("/")[0] in MAY_INCLUDE:
            uses.setdefault(user, {}).setdefault(used, f"{source} includes {header}")
    while True:
        try:
            return graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            steps = [uses[user].pop(used) for used, user in itertools.pairwise(error.args[1])]
            yield "folders include each other: " + "; ".join(reversed(steps))


def violations() -> Iterator[str]:
    for source, header in includes():
        if reason := reason_against(source, header):
            yield f"{source}: includes {header}: {reason}"
    yield from (f"sim/{path.name}: it belongs in a folder" for path in (ROOT / "sim").glob("*.[ch]*"))
    yield from circles()


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
