"""Public TFLite models against LiteRT's reference kernels, their golden files and their pictures."""

import numpy as np
import pytest

from harness import PUBLIC_FILES
from tflite_writer import parse, run_hexlane, run_litert, schema, serialise

MODELS = sorted(f"{path.parent.name}/{path.stem}" for path in PUBLIC_FILES.glob("models/tflite/*/*.tflite"))
TESTED_APART = ["seanet", "mobilenet_v2", "person_detect", "einsum"]
TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


def read_bitmap(path):
    """The stored bytes of an uncompressed picture, as [1, height, width, channels], in RGB order."""
    data = path.read_bytes()
    start, _, width, height = np.frombuffer(data, "<i4", 4, 10)
    channels = data[28] // 8
    rows = np.frombuffer(data, np.uint8, abs(height) * ((width * channels + 3) // 4 * 4), start)
    pixels = rows.reshape(abs(height), -1)[:, : width * channels].reshape(1, -1, width, channels)
    return np.ascontiguousarray(pixels[:, :: -1 if height > 0 else 1, :, ::-1])


def input_tensors(model):
    graph = model.subgraphs[0]
    return [
        (graph.tensors[index].shape, np.dtype(TYPE_NAMES[graph.tensors[index].type]))
        for index in graph.inputs
    ]


def with_logits(model):
    """Makes the input of a final softmax a further output."""
    graph = model.subgraphs[0]
    last = graph.operators[-1]
    code = model.operatorCodes[last.opcodeIndex]
    ends_in_softmax = schema.BuiltinOperator.SOFTMAX in (code.builtinCode, code.deprecatedBuiltinCode)
    if ends_in_softmax:
        graph.outputs = [*graph.outputs, last.inputs[0]]
    return ends_in_softmax


def for_litert(model):
    """Its loader refuses a vector whose scales are said to lie along axis 3."""
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return model


def compare(folder, path, values, *arguments):
    """Holds every output to LiteRT's, and gives the first."""
    model = parse(path)
    ends_in_softmax = with_logits(model)
    (folder / "ours.tflite").write_bytes(serialise(model))
    (folder / "theirs.tflite").write_bytes(serialise(for_litert(model)))
    found, _ = run_hexlane(folder, folder / "ours.tflite", values, *arguments)
    for at, (ours, theirs) in enumerate(
        zip(found, run_litert(folder / "theirs.tflite", values), strict=True)
    ):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            allowed = (2e-5 if "--precision=fp32" in arguments else 1e-2) * np.abs(theirs).max()
        else:
            allowed = 1 if ends_in_softmax and at == 0 else 0
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), 0, allowed)
    return found[0]


def seeded_inputs(path):
    random = np.random.default_rng(0)
    return [
        random.uniform(0, 255, shape).astype(dtype)
        if dtype.kind == "f"
        else random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        for shape, dtype in input_tensors(parse(path))
    ]


@pytest.fixture
def models(public_models):
    return public_models / "tflite"


@pytest.mark.parametrize("name", [name for name in MODELS if not any(word in name for word in TESTED_APART)])
def test_a_model_agrees_with_litert(models, tmp_path, name):
    path = models / f"{name}.tflite"
    values = seeded_inputs(path)
    if "deeplab" in name:  # Noise is all background, so it is given the cat, enlarged.
        rows = np.arange(513) * 224 // 513
        values = [read_bitmap(models / "coral/resized_cat.bmp")[:, rows][:, :, rows]]
    found = compare(tmp_path, path, values)
    assert found.size == 1 or np.unique(found).size > 1


def test_batch_matmul_with_a_scale_for_each_channel(models, tmp_path):
    """LiteRT's kernel reads no such scales, and gives zeros; so this is held to the real product."""
    path = models / "int16x8_litert/static_w8_a16_quantized_q_einsum.tflite"
    model = parse(path)
    graph = model.subgraphs[0]
    product = graph.operators[1]
    x, weights, result = (graph.tensors[index] for index in [*product.inputs, *product.outputs])
    stored = model.buffers[weights.buffer].data.view(np.int8).reshape(weights.shape)
    factors = (
        weights.quantization.scale.astype(float) * x.quantization.scale[0] / result.quantization.scale[0]
    )
    values = seeded_inputs(path)
    expected = np.clip(values[0].astype(float) @ stored * factors, -(2**15), 2**15 - 1)
    (found,), _ = run_hexlane(tmp_path, path, values)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, 2**-15, 0.5)  # A 15-bit multiplier.


def test_a_float_model_agrees_closely_in_fp32(models, tmp_path):
    path = models / "mlperf_tiny/pretrainedResnet.tflite"
    compare(tmp_path, path, seeded_inputs(path), "--precision=fp32")


@pytest.mark.parametrize("name", [name for name in MODELS if "seanet" in name])
def test_seanet_gives_its_golden_values(models, tmp_path, name):
    def numbers(pattern):
        (file,) = models.glob(f"{name}_{pattern}_*.csv")
        return np.array(file.read_text().replace(",", " ").split(), int)

    path = models / f"{name}.tflite"
    values = [
        numbers(f"input{at}").astype(dtype).reshape(shape)
        for at, (shape, dtype) in enumerate(input_tensors(parse(path)))
    ]
    (found,), _ = run_hexlane(tmp_path, path, values)
    np.testing.assert_array_equal(found.ravel(), numbers("golden"))


def test_mobilenet_sees_the_cat(models, tmp_path):
    cat = read_bitmap(models / "coral/resized_cat.bmp")
    scores = compare(tmp_path, models / "coral/mobilenet_v2_1.0_224_quant.tflite", [cat])
    labels = (models / "coral/imagenet_labels.txt").read_text().splitlines()
    assert "cat" in labels[scores.argmax()]


@pytest.mark.parametrize(("picture", "answer"), [("no_person", 0), ("person", 1)])
def test_person_detection_tells_the_pictures_apart(models, tmp_path, picture, answer):
    pixels = read_bitmap(models / f"tflite_micro/{picture}.bmp").view(np.int8)
    assert compare(tmp_path, models / "tflite_micro/person_detect.tflite", [pixels]).argmax() == answer
