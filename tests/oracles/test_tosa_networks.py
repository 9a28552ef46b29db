"""Public networks, converted to TOSA by Arm's tools, against its reference model and their TFLite selves.

With -s, each test prints its cycles.
"""

import subprocess

import numpy as np
import pytest

from harness import report, run_with
from tosa_reference import TOSA_TRANSLATE, VALID, convert_tflite, mlir_to_flatbuffer, run_reference

pytestmark = pytest.mark.full

NETWORKS = {
    "mlperf_tiny/pretrainedResnet_quant": [1, 32, 32, 3],
    "mlperf_tiny/kws_ref_model": [1, 49, 10, 1],
    "mlperf_tiny/ad01_int8": [1, 640],
    "tflite_micro/person_detect": [1, 96, 96, 1],
    "coral/mobilenet_v2_1.0_224_quant": [1, 224, 224, 3],
}
INPUT = "TosaInput_0"
OUTPUT = "TosaOutput_0"


def flatbuffers_of(bytecode):
    """As converted, and with a batch of one for the reference model, which takes no open sizes."""
    command = [TOSA_TRANSLATE.with_name("tosa-opt"), "--tosa-convert-integer-type-to-signless", bytecode]
    text = subprocess.run(command, check=True, capture_output=True, text=True, timeout=600).stdout
    fixed = text.replace("tensor<?x", "tensor<1x").replace("dense<[-1,", "dense<[1,")
    for name, contents in (("open", text), ("fixed", fixed)):
        source = bytecode.with_name(f"{name}.mlir")
        source.write_text(contents)
        yield mlir_to_flatbuffer(source, source.with_suffix(".tosa"))


@pytest.mark.parametrize("network", NETWORKS)
def test_exact_and_nearly_as_quick_as_tflite(network, public_models, tmp_path):
    tflite = public_models / "tflite" / f"{network}.tflite"
    mlir = convert_tflite(tflite, tmp_path / "model.mlir")
    flatbuffer, fixed = flatbuffers_of(convert_tflite(tflite, tmp_path / "model.mlirbc"))
    baseline = report(tflite, "--timing-only")
    mlir_type = np.uint8 if baseline["outputs"][0]["type"] == "u8" else np.int8

    random = np.random.default_rng(0)
    cycles = {}
    answers = set()
    for spread in (128, 8):
        x = random.integers(-spread, spread, NETWORKS[network]).astype(np.int8)
        verdict = run_reference(fixed, {INPUT: x}, [OUTPUT])
        assert verdict.status == VALID, verdict.log
        answers.add(verdict.outputs[OUTPUT].tobytes())
        for model, type in ((flatbuffer, np.int8), (mlir, mlir_type)):
            np.save(tmp_path / "x.npy", x.view(type))
            outputs, figures = run_with(tmp_path, model, {}, "--input", tmp_path / "x.npy", "--check")
            (output,) = outputs.values()
            np.testing.assert_array_equal(output.view(np.int8), verdict.outputs[OUTPUT])
            cycles[model.suffix] = figures["cycles"]

    print(f"\n{network}: .tflite {baseline['cycles']}, .tosa {cycles['.tosa']}, .mlir {cycles['.mlir']}")
    assert len(answers) > 1
    assert max(cycles.values()) <= 1.15 * baseline["cycles"]
