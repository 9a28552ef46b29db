"""Prints how far the compiler's estimated cycles are from the simulated ones, in total and by layer."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import PUBLIC_FILES, report

MOST_ERROR = 0.05
MACHINES = {"base": (), "tiny": ("--config=tiny",), "four cores": ("--set=cores=4",)}
BUILT_IN = [
    f"builtin:{name}"
    for name in ("gemm", "llm-decode", "mobilenet_v2", "llm-prefill", "resnet50", "vocoder", "bert", "vit")
]
PUBLIC = [
    PUBLIC_FILES / "models" / name
    for name in (
        "onnx/Ultraface.version-RFB-320.onnx",
        "onnx/mnist_8/model.onnx",
        "onnx/shufflenet-v2-12-int8.onnx",
        "qnn/convnext_block/net.cpp",
        "qnn/duration_predictor_htp_net.json",
        "qnn/mobilenetv2-12_net.json",
        "qnn/text_encoder_htp_net.json",
        "qnn/vocoder_htp_net.json",
        "tflite/coral/deeplabv3_mnv2_dm05_pascal_quant.tflite",
        "tflite/coral/mobilenet_v2_1.0_224_quant.tflite",
        "tflite/mlperf_tiny/ad01_int8.tflite",
        "tflite/mlperf_tiny/kws_ref_model.tflite",
        "tflite/mlperf_tiny/pretrainedResnet.tflite",
        "tflite/mlperf_tiny/pretrainedResnet_quant.tflite",
        "tflite/tflite_micro/person_detect.tflite",
    )
]
LEAST_SHARE = 0.005  # Of a run, for a layer to count.


def error_of(figures):
    return abs(figures["estimated_cycles"] / figures["cycles"] - 1)


def main():
    models = sys.argv[1:] or BUILT_IN + PUBLIC
    print("| Machine | Mean | Worst | Layers: median | 9 in 10 | Worst |\n|---|--:|--:|--:|--:|--:|")
    misses = []
    for name, options in MACHINES.items():
        with ThreadPoolExecutor(2) as pool:
            runs = list(
                pool.map(lambda model, chosen=options: report(model, "--timing-only", *chosen), models)
            )
        totals = [error_of(run) for run in runs]
        layers = [
            error_of(one)
            for run in runs
            for one in run["layers"]
            if one["cycles"] >= LEAST_SHARE * run["cycles"]
        ]
        cells = [np.mean(totals), max(totals), *np.quantile(layers, [0.5, 0.9, 1])]
        print(f"| {name} |", " | ".join(f"{cell:.1%}" for cell in cells), "|")
        misses += [
            f"{model} on {name}: {error:.1%}"
            for model, error in zip(models, totals, strict=True)
            if error > MOST_ERROR
        ]
    return "\n".join(misses) or None


if __name__ == "__main__":
    sys.exit(main())
