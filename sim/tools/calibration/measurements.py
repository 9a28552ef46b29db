"""Reads the latencies that were measured on silicon."""

import csv
from dataclasses import dataclass
from pathlib import Path

KNOWN_CHANGES = {
    "NHWC input",
    "in-graph (x-mean)/std",
    "in-graph 2x-1",
    "argmax over 21 classes and cast to uint8 appended",
    "full MLM head then gather of one position and argmax",
}
REMARKS = ("measured model is ", "its width config file ")  # In the same column, but they change nothing.


@dataclass(frozen=True)
class Network:
    name: str
    constructor: str
    input_shapes: tuple[tuple[int, ...], ...]
    changes: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    network: Network
    precision: str
    preset: str
    latency_ms: float


def read_rows(path: Path) -> list[Row]:
    rows = []
    with path.open(newline="") as file:
        for line, fields in enumerate(csv.DictReader(file), start=2):
            changes = tuple(
                change for change in fields["graph_changes"].split("; ") if not change.startswith(REMARKS)
            )
            if unknown := set(changes) - KNOWN_CHANGES - {""}:
                raise ValueError(f"{path}:{line}: unknown graph change '{min(unknown)}'")
            shapes = tuple(tuple(map(int, shape.split("x"))) for shape in fields["input_shape"].split(";"))
            network = Network(fields["model"], fields["constructor"], shapes, changes)
            rows.append(Row(network, fields["precision"], fields["preset"], float(fields["latency_ms"])))
    return rows
