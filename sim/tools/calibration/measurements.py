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


# What a network is mostly made of. Variants of one network are one family, and leave a fit together.
FAMILIES = {
    "plain convolutional": (
        "deepbox_vgg", "densenet121", "googlenet", "regnet", "resnet", "resnet_3d", "resnext50",
        "squeezenet1_1",
    ),
    "depthwise convolutional": (
        "convnext_tiny", "efficientnet_b0", "mnasnet05", "mobilenet_v2", "mobilenet_v3_small", "nasnet",
        "yamnet",
    ),
    "image to image": ("fcn_resnet50", "quicksrnet", "unet_segmentation", "xlsr"),
    "vision transformer": ("detr_resnet50", "efficientformer", "levit", "vit"),
    "text and speech transformer": (
        "bert_base_uncased_hf", "mobile_bert_uncased_google", "whisper",
    ),
    "recurrent": ("sequencer2d",),
    "language model": ("llama",),
}  # fmt: skip
KINDS = {family: kind for kind, families in FAMILIES.items() for family in families}


def family_of(network: str) -> str:
    network = network.replace("distil_bert", "bert")
    return max((family for family in KINDS if network.startswith(family)), key=len)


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

    @property
    def has_quantised_io(self) -> bool:
        return self.precision != "fp16" or "fp16 inputs and outputs" in self.network.changes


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


def read_language_rows(path: Path) -> list[Row]:
    """A token and a chunk of the prompt, each at the end of the cache. The constructor names a workload."""
    rows = []
    with path.open(newline="") as file:
        for fields in csv.DictReader(file):
            size, length, chunk = fields["size"], int(fields["context_length"]), int(fields["prompt_chunk"])
            for step, workload, latency_ms in (
                ("token", f"llm-decode:{size},context={length - 1}", 1000 / float(fields["tokens_per_s"])),
                (
                    "chunk",
                    f"llm-prefill:{size},context={length - chunk},sequence={chunk}",
                    fields["chunk_ms"],
                ),
            ):
                network = Network(f"{size} {step}", f"builtin:{workload}", (), ())
                rows.append(Row(network, fields["precision"], fields["preset"], float(latency_ms)))
    return rows
