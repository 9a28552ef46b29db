"""Products, windows, norms and reductions."""

import math

import torch

from ._call import RULES, Call, rule
from ._quantisation import Blocked

rule("mm bmm matmul")(lambda call: call.graph("MatMul", call[0], call[1]))
rule("_softmax softmax")(lambda call: call.graph("Softmax", call.typed(0), axis=call["dim"]))
rule("_log_softmax log_softmax")(lambda call: call.graph("LogSoftmax", call.typed(0), axis=call["dim"]))
RULES["cumsum"] = lambda call: call.graph("CumSum", call.typed(0), call["dim"])
RULES["addmm"] = lambda call: call.graph(
    "Gemm", call[1], call[2], call[0], alpha=float(call["alpha"]), beta=float(call["beta"])
)


def fully_connected(call: Call, x: object) -> str:
    """The result is a matrix."""
    weights = call.arguments["weight"]
    matrix = weights.as_matrix(call.graph) if isinstance(weights, Blocked) else weights
    rows = call.graph("Reshape", x, [-1, weights.shape[1]])
    return call.graph("Gemm", rows, matrix, call["bias"], transB=1)


@rule("linear")
def linear(call: Call) -> str:
    call.need(len(call.arguments["weight"].shape) == 2, "its weights are not a matrix")
    return call.reshaped(fully_connected(call, call[0]))


@rule("convolution conv1d conv2d conv3d")
def convolution(call: Call) -> str:
    graph, weights, count = call.graph, call.arguments["weight"], call.rank - 2
    call.need(len(weights.shape) == call.rank, "its input has no batch")
    strides, pads, dilations = (call.for_each_axis(key, count) for key in ("stride", "padding", "dilation"))
    is_pointwise = (
        {*weights.shape[2:], *strides, call["groups"]} == {1} and not any(pads) and not call["transposed"]
    )
    if isinstance(weights, Blocked) and is_pointwise:  # Only a matrix keeps its blocks.
        pixels = graph("Transpose", call[0], perm=[0, *range(2, call.rank), 1])
        result = graph(
            "Reshape", fully_connected(call, pixels), [call.shape[0], *call.shape[2:], call.shape[1]]
        )
        return graph("Transpose", result, perm=[0, call.rank - 1, *range(1, call.rank - 1)])
    window = {"strides": strides, "pads": pads * 2, "dilations": dilations, "group": call["groups"]}
    if call["transposed"]:
        window["output_padding"] = call.for_each_axis("output_padding", count)
    return graph("ConvTranspose" if call["transposed"] else "Conv", call[0], call[1], call[2], **window)


def pooled(call: Call, operator: str, **attributes: object) -> str:
    count = call.rank - 2
    call.need(count >= len(call["kernel_size"]), "its input has no batch")
    window = call.for_each_axis("kernel_size", count)
    strides, pads = call.for_each_axis("stride", count, window), call.for_each_axis("padding", count)
    return call.graph(
        operator,
        call[0],
        kernel_shape=window,
        strides=strides,
        pads=pads * 2,
        ceil_mode=int(call["ceil_mode"]),
        **attributes,
    )


@rule("max_pool2d max_pool2d_with_indices max_pool3d max_pool3d_with_indices")
def max_pool(call: Call) -> list[str]:
    return [pooled(call, "MaxPool", dilations=call.for_each_axis("dilation", call.rank - 2))]


@rule("avg_pool2d avg_pool3d")
def average_pool(call: Call) -> str:
    call.need(call["divisor_override"] is None, "it has a divisor of its own")
    return pooled(call, "AveragePool", count_include_pad=int(call["count_include_pad"]))


@rule("adaptive_avg_pool2d _adaptive_avg_pool2d")
def adaptive_pool(call: Call) -> str:
    sizes = list(zip(call[0].shape[2:], call.shape[2:], strict=True))
    call.need(
        call.rank == 4 and all(before % after == 0 for before, after in sizes), "its windows differ in size"
    )
    window = [before // after for before, after in sizes]
    if call.shape[2:] == [1, 1]:
        return call.graph("GlobalAveragePool", call[0])
    return call.graph("AveragePool", call[0], kernel_shape=window, strides=window)


def resized(call: Call, **attributes: str) -> str:
    factors = call["scale_factors"] or [call["scales_h"], call["scales_w"]]
    if None in factors or call["align_corners"]:
        return call.graph("Resize", call[0], None, None, call.shape, **attributes)
    return call.graph("Resize", call[0], None, torch.tensor([1.0, 1.0, *factors]), **attributes)


def interpolated(call: Call, mode: str) -> str:
    coordinates = "align_corners" if call["align_corners"] else "half_pixel"
    return resized(call, mode=mode, coordinate_transformation_mode=coordinates)


RULES["upsample_bilinear2d"] = lambda call: interpolated(call, "linear")
RULES["upsample_bicubic2d"] = lambda call: interpolated(call, "cubic")


@rule("upsample_nearest2d")
def nearest(call: Call) -> str:
    """PyTorch multiplies a position by the inverse scale in fp32, where ONNX's Resize would divide."""
    factors = call["scale_factors"] or [call["scales_h"], call["scales_w"]]
    sources = {}
    for axis, factor in enumerate(factors, 2):
        before, after = call[0].shape[axis], call.shape[axis]
        step = torch.tensor(1 / factor if factor else before / after, dtype=torch.float32)
        sources[axis] = (torch.arange(after, dtype=torch.float32) * step).long().clamp(max=before - 1)

    def only_repeats(axis: int) -> bool:
        repeats = call.shape[axis] // call[0].shape[axis]
        return bool(torch.equal(sources[axis], torch.arange(call[0].shape[axis]).repeat_interleave(repeats)))

    if all(map(only_repeats, sources)):
        return call.graph("Resize", call[0], None, None, call.shape, mode="nearest")
    return call.graph("Gather", call.graph("Gather", call[0], sources[2], axis=2), sources[3], axis=3)


def affine(call: Call, shape: list[int]) -> list[object]:
    """A norm's scale and shift, of which it may have neither."""
    defaults = {"weight": torch.ones, "bias": torch.zeros}
    return [
        make(shape, dtype=call[0].dtype) if call[key] is None else call[key] for key, make in defaults.items()
    ]


@rule("layer_norm native_layer_norm")
def layer_norm(call: Call) -> list[str]:
    shape = call["normalized_shape"]
    return [
        call.graph("LayerNormalization", call[0], *affine(call, shape), axis=-len(shape), epsilon=call["eps"])
    ]


@rule("rms_norm")
def rms_norm(call: Call) -> str:
    shape, epsilon = call["normalized_shape"], call["eps"] or torch.finfo(call[0].dtype).eps
    return call.graph("RMSNormalization", call[0], affine(call, shape)[0], axis=-len(shape), epsilon=epsilon)


@rule("group_norm native_group_norm instance_norm")
def group_norm(call: Call) -> list[str]:
    call.need(call["use_input_stats"] is not False, "it uses running statistics")
    channels = call[0].shape[1]
    groups = call["num_groups"] or call["group"] or channels
    return [
        call.graph(
            "GroupNormalization", call[0], *affine(call, [channels]), num_groups=groups, epsilon=call["eps"]
        )
    ]


@rule("_native_batch_norm_legit_no_training")
def batch_norm(call: Call) -> list[str]:
    parameters = (*affine(call, [call[0].shape[1]]), call["running_mean"], call["running_var"])
    return [call.graph("BatchNormalization", call[0], *parameters, epsilon=call["eps"])]


def reduced(call: Call, operator: str) -> str:
    return call.reshaped(call.graph(operator, call.typed(0), call.axes()))


def index_of(call: Call, operator: str) -> str:
    line = call.graph("Reshape", call[0], [-1]) if call["dim"] is None else call[0]
    return call.reshaped(call.graph(operator, line, axis=call["dim"] or 0))


def extreme(call: Call, kind: str) -> str | list[str]:
    if "other" in call.arguments:
        return call.graph(kind, call.typed(0), call.typed(1))
    values = reduced(call, f"Reduce{kind}")
    return [values, index_of(call, f"Arg{kind}")] if "dim" in call.arguments else values


RULES["mean"] = lambda call: reduced(call, "ReduceMean")
RULES["sum"] = lambda call: reduced(call, "ReduceSum")
RULES["prod"] = lambda call: reduced(call, "ReduceProd")
rule("amax any")(lambda call: reduced(call, "ReduceMax"))
rule("amin all")(lambda call: reduced(call, "ReduceMin"))
RULES["argmax"] = lambda call: index_of(call, "ArgMax")
RULES["argmin"] = lambda call: index_of(call, "ArgMin")
RULES["max"] = lambda call: extreme(call, "Max")
RULES["min"] = lambda call: extreme(call, "Min")


@rule("scaled_dot_product_attention")
def attention(call: Call) -> str:
    graph, (query, key, value), mask = call.graph, (call[0], call[1], call[2]), call["attn_mask"]
    call.need(
        not call["dropout_p"] and query.shape[:-2] == key.shape[:-2], "it has dropout, or grouped queries"
    )
    keys = graph("Transpose", key, perm=[*range(call.rank - 2), call.rank - 1, call.rank - 2])
    scale = 1 / math.sqrt(query.shape[-1]) if call["scale"] is None else call["scale"]
    scores = graph("MatMul", graph("Mul", query, graph.cast(scale, query.dtype)), keys)
    if call["is_causal"]:
        mask = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool).tril()
    if mask is not None and mask.dtype == torch.bool:
        scores = graph("Where", mask, scores, graph.cast(-math.inf, query.dtype))
    elif mask is not None:
        scores = graph("Add", scores, mask)
    return graph("MatMul", graph("Softmax", scores, axis=-1), value)
