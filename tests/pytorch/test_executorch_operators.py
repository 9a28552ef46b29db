"""Single operators through hexlane.executorch.run, against PyTorch's run of the same graph."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import pt2e
from hexlane import executorch
from torch_networks import Function

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]

torch.manual_seed(0)
X = torch.randn(1, 16, 6, 8)
Y = torch.rand(16, 1, 8) + 0.5


def trained(norm):
    for tensor in norm.state_dict().values():
        tensor.copy_(torch.rand(tensor.shape) + 0.5)
    return norm


WITH_WEIGHTS = {
    "conv": nn.Conv2d(16, 8, (3, 2), (2, 1), (1, 0)),
    "depthwise": nn.Conv2d(16, 16, 3, padding=2, dilation=2, groups=16),
    "transposed": nn.ConvTranspose2d(16, 4, 3, 2, 1, 1),
    "linear": nn.Linear(8, 24),
}
QUANTISABLE = WITH_WEIGHTS | {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "matmul": lambda x, y: x @ y.transpose(1, 2),
    "cat": lambda x, y: torch.cat([x, y[None]], 2),
    "mean": lambda x, y: x.mean((2, 3)),
    "slice": lambda x, y: x.permute(0, 3, 1, 2)[:, 1:7:2],
    "pad": lambda x, y: functional.pad(x, (1, 2, 0, 3)),
    "avg_pool": nn.AvgPool2d(3, 2, 1),
    "max_pool": nn.MaxPool2d(2),
    "global_pool": nn.AdaptiveAvgPool2d(1),
    "bilinear": nn.Upsample(scale_factor=2.0, mode="bilinear"),
    "layer_norm": trained(nn.LayerNorm(8)),
    "softmax": nn.Softmax(-1),
    "relu6": nn.ReLU6(),
    "gelu": nn.GELU(),
    "hardswish": nn.Hardswish(),
    "sigmoid": nn.Sigmoid(),
    "tanh": nn.Tanh(),
}
INDICES = torch.tensor([3, 0, 5, 3])
FUNCTIONS = [
    "abs", "acos", "asin", "atan", "ceil", "cos", "cosh", "erf", "exp", "floor", "log", "neg", "reciprocal",
    "round", "rsqrt", "sign", "sin", "sinh", "sqrt", "tan",
]  # fmt: skip
FLOAT_ONLY = {
    "functions": lambda x, y: [getattr(torch, name)(y / 2) for name in FUNCTIONS],
    "activations": lambda x, y: [
        getattr(functional, name)(x)
        for name in ["elu", "hardsigmoid", "leaky_relu", "mish", "relu", "selu", "silu", "softplus"]
    ],
    "scalars": lambda x, y: [
        2 - x,
        x.add(y, alpha=3),
        y**x,
        x**2,
        x.div(y, rounding_mode="floor"),
        x.clamp(min=0.25),
    ],
    "logic": lambda x, y: [
        torch.where((x > 0) & ~(x >= y) | (x != x), x, y),
        x.masked_fill(x <= -1, 7),
        (x < 0).any(1),
        x.isnan(),
    ],
    "extremes": lambda x, y: [
        x.maximum(y),
        x.clamp(-y, y),
        *x.max(1),
        x.amin((1, 3)),
        x.argmin(),
        x.argmax(2, keepdim=True),
    ],
    "sums": lambda x, y: [
        x.sum(),
        y.prod(2),
        x.cumsum(1),
        x.log_softmax(1),
        torch.addmm(y[0], x[0, 0, :1], x[0, :8, 0]),
    ],
    "moves": lambda x, y: [
        *x.split([5, 11], 1),
        x[0, :, -2],
        y.expand(2, -1, 3, -1),
        y.repeat(1, 2, 2),
        x.flip(1, 3),
        y.squeeze(1).t(),
        torch.stack([y, y], 1),
    ],
    "gathers": lambda x, y: [
        x.index_select(2, INDICES),
        x[:, INDICES],
        functional.embedding(INDICES, y[:, 0]),
        x.gather(1, x.argmax(1, keepdim=True)),
    ],
    "pads": lambda x, y: [functional.pad(x, (1, 2, 0, 3), mode) for mode in ("reflect", "replicate")],
    "resizes": lambda x, y: (
        [functional.interpolate(x, (9, 11), mode=mode) for mode in ("nearest", "bicubic")]
        + [
            functional.pixel_shuffle(x, 2),
            functional.pixel_unshuffle(x, 2),
            functional.adaptive_avg_pool2d(x, (3, 2)),
        ]
    ),
    "nearest_pixels": lambda x, y: (
        [functional.interpolate(x, size) for size in [(74, 164), (82, 94), (12, 24), (5, 3)]]
        + [functional.interpolate(x, scale_factor=factor) for factor in (0.8, 1.2, 1.7, 2.2, 3.0, 10 / 3)]
    ),
    "casts": lambda x, y: [
        (9 * x).to(torch.int32) + 1,
        x.half(),
        (x > 0).float(),
        x + torch.ones_like(x),
        x + torch.arange(8),
    ],
    "attention": lambda x, y: functional.scaled_dot_product_attention(x, x * y, x + y, is_causal=True),
    "batch_norm": trained(nn.BatchNorm2d(16)),
    "group_norm": trained(nn.GroupNorm(4, 16)),
    "instance_norm": nn.InstanceNorm2d(16),
    "rms_norm": trained(nn.RMSNorm(8)),
    "prelu": trained(nn.PReLU(16)),
    "conv1d": nn.Sequential(nn.Flatten(2), nn.Conv1d(16, 4, 5, 2, 2)),
    "encoder": nn.Sequential(nn.Flatten(0, 1), nn.TransformerEncoderLayer(8, 2, 16)),
}


def case(table, name):
    is_module = isinstance(table[name], nn.Module)
    return (table[name].eval(), (X,)) if is_module else (Function(table[name]), (X, Y))


def both_results(module, inputs, **options):
    ours = executorch.run(torch.export.export(module, inputs), inputs, **options)
    theirs = [one.detach().numpy() for one in torch.utils._pytree.tree_leaves(module(*inputs))]
    return zip(ours.outputs.values(), theirs, strict=True)


def assert_within_a_byte_step(module, inputs):
    ((ours, theirs),) = both_results(module, inputs, check=True)
    last = module.graph.output_node().args[0][0]
    scale, _, low, high = last.args[1:5]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1.001 * scale * (high - low) / 255)


@pytest.mark.parametrize("name", QUANTISABLE | FLOAT_ONLY)
def test_floats(name):
    for ours, theirs in both_results(*case(QUANTISABLE | FLOAT_ONLY, name), precision="fp32"):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("form", ["8a8w", "16a4w"])
@pytest.mark.parametrize("name", QUANTISABLE)
def test_quantised_by_qnn_quantizer(name, form):
    module, inputs = case(QUANTISABLE, name)
    assert_within_a_byte_step(pt2e.converted(module, pt2e.qnn_quantiser(form), inputs), inputs)


@pytest.mark.parametrize(
    ("form", "per_channel"), [("8a8w", False), ("16a4w", False), ("16a8w", False), ("16a8w", True)]
)
@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_other_forms_of_weights(name, form, per_channel):
    quantiser = pt2e.qnn_quantiser(form, per_channel)
    assert_within_a_byte_step(pt2e.converted(WITH_WEIGHTS[name], quantiser, (X,)), (X,))


@pytest.mark.parametrize("name", ["conv2d", "linear"])
def test_weights_in_blocks(name):
    module, shape, block = {
        "conv2d": (nn.Conv2d(128, 32, 1), (1, 128, 3, 5), (1, 32, 1, 1)),
        "linear": (nn.Linear(128, 32), (3, 128), (1, 32)),
    }[name]
    quantiser, inputs = pt2e.qnn_quantiser("16a4w_block"), (torch.randn(shape),)
    quantiser.set_block_size_map({name: block})
    module = pt2e.converted(module, quantiser, inputs)
    assert "dequantize_affine" in module.code
    assert_within_a_byte_step(module, inputs)


@pytest.mark.parametrize("name", ["conv", "linear", "add"])
def test_quantised_by_another_quantiser(name):
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack

    quantiser = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config(True))
    module, inputs = case(QUANTISABLE, name)
    assert_within_a_byte_step(pt2e.converted(module, quantiser, inputs), inputs)


def test_a_range_narrower_than_its_type_clamps():
    pair = torch.ops.quantized_decomposed
    encoding = (0.125, 0, -7, 7, torch.int8)
    module = Function(lambda x: pair.dequantize_per_tensor(pair.quantize_per_tensor(x, *encoding), *encoding))
    ((ours, theirs),) = both_results(module, (X,))
    assert np.array_equal(ours, theirs)
    assert ours.max() == 0.875
