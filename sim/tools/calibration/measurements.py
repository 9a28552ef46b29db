"""Reads the latencies that were measured on silicon."""

import csv
from dataclasses import dataclass
from pathlib import Path

TABLES = ("calibration.csv", "more_networks.csv")

KNOWN_CHANGES = {
    "NHWC input",
    "NHWC output",
    "channel-last input",
    "channels reversed",
    "fp16 inputs and outputs",
    "in-graph (x-mean)/std",
    "in-graph 2x-1",
    "argmax over 21 classes and cast to uint8 appended",
    "full MLM head then gather of one position and argmax",
    "softmax over classes then max and argmax, boxes to xyxy and scaled",
}
# In the same column, but the constructor already gives them, or they change no cost.
REMARKS = (
    "224 not 331",
    "NCHW input",
    "attention split into single heads",
    "avgpool replaced by",
    "facebook/",
    "factorised reductions patched",
    "its width config file ",
    "mask constant patched",
    "measured ",
    "precompiled context binary",
)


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
