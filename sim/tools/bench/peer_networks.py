"""ONNX files with seeded weights, which hexlane and ONNX Runtime both run."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import torchvision
import transformers
from measuring import ROOT
from onnxruntime import quantization
from torch import nn

FOLDER = ROOT / "build" / "bench"
CHANNELS, HIDDEN, FRAMES = 512, 2048, 1152


def causal(inputs: int, outputs: int, taps: int, dilation: int = 1, groups: int = 1) -> Any:
    padding = nn.ReplicationPad1d(((taps - 1) * dilation, 0))
    return nn.Sequential(padding, nn.Conv1d(inputs, outputs, taps, dilation=dilation, groups=groups))


class ConvNextBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.depthwise = causal(CHANNELS, CHANNELS, 7, dilation, CHANNELS)
        self.norm = nn.LayerNorm(CHANNELS)
        self.mlp = nn.Sequential(nn.Conv1d(CHANNELS, HIDDEN, 1), nn.GELU(), nn.Conv1d(HIDDEN, CHANNELS, 1))
        self.scale = nn.Parameter(torch.rand(CHANNELS, 1))

    def forward(self, x: Any) -> Any:
        return x + self.scale * self.mlp(self.norm(self.depthwise(x).transpose(1, 2)).transpose(1, 2))


def vocoder() -> Any:
    """The layers and sizes of builtin:vocoder, from its frames on."""
    blocks = map(ConvNextBlock, (1, 2, 4, 1, 2, 4, 1, 1, 1, 1))
    head = [nn.BatchNorm1d(CHANNELS), causal(CHANNELS, HIDDEN, 3), nn.PReLU(), nn.Conv1d(HIDDEN, CHANNELS, 1)]
    return nn.Sequential(causal(24, CHANNELS, 7), *blocks, *head)


def bert() -> Any:
    class Tokens(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.body = transformers.BertModel(transformers.BertConfig())

        def forward(self, tokens: Any) -> Any:
            return self.body(tokens).pooler_output

    return Tokens()


RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.random((1, 3, 224, 224), np.float32)
NETWORKS: dict[str, tuple[Any, np.ndarray]] = {
    "vocoder": (vocoder, RANDOM.random((1, 24, FRAMES), np.float32)),
    "resnet50": (torchvision.models.resnet50, PICTURE),
    "mobilenet_v2": (torchvision.models.mobilenet_v2, PICTURE),
    "bert": (bert, RANDOM.integers(0, 30000, (1, 128))),
}


def quantise(path: Path, example: np.ndarray, signed_weights: bool) -> None:
    """With both operands unsigned, ONNX Runtime's products are exact on every host."""

    class Example(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = iter([{"x": example}])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.remaining, None)

    unsigned = quantization.QuantType.QUInt8
    weights = quantization.QuantType.QInt8 if signed_weights else unsigned
    quantization.quantize_static(path, path, Example(), activation_type=unsigned, weight_type=weights)


def onnx_file(name: str, signed_weights: bool = False) -> Path:
    """BERT stays in fp32, which hexlane runs as fp16."""
    path = FOLDER / f"{name}{'_signed' if signed_weights else ''}.onnx"
    if not path.exists() or path.stat().st_mtime < Path(__file__).stat().st_mtime:
        FOLDER.mkdir(exist_ok=True)
        torch.manual_seed(0)
        (make, example), partial = NETWORKS[name], path.with_suffix(".partial.onnx")
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            options = {"input_names": ["x"], "opset_version": 20, "dynamo": False}
            torch.onnx.export(make().eval(), (torch.from_numpy(example),), partial, **options)
        if name != "bert":
            quantise(partial, example, signed_weights)
        partial.rename(path)
    return path


def session(name: str, signed_weights: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(onnx_file(name, signed_weights), options)
