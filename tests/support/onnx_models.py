"""Writes small ONNX models, and holds hexlane's results against ONNX Runtime's."""

import re

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from harness import hexlane, report

OPSET = 21


class Net:
    """Collects nodes. An argument that is not a name becomes an initializer."""

    def __init__(self, opset=OPSET, seed=0):
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.nodes, self.initializers, self.inputs = [], [], {}

    def normal(self, *shape, scale=1.0):
        return (scale * self.random.standard_normal(shape)).astype(np.float32)

    def input(self, array):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def name_of(self, argument):
        if isinstance(argument, str):
            return argument
        if not isinstance(argument, onnx.TensorProto):
            argument = numpy_helper.from_array(
                np.asarray(argument, np.float32 if type(argument) is float else None)
            )
        argument.name = f"c{len(self.initializers)}"
        self.initializers.append(argument)
        return argument.name

    def __call__(self, operator, *arguments, outputs=1, **attributes):
        domain, _, op_type = operator.rpartition(".")
        name = f"n{len(self.nodes)}"
        results = [f"{name}_{index}" for index in range(outputs)]
        inputs = [self.name_of(argument) for argument in arguments]
        self.nodes.append(helper.make_node(op_type, inputs, results, name, domain=domain, **attributes))
        return results if outputs > 1 else results[0]

    def model(self, *outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, "net", inputs, declared, self.initializers)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def save(self, folder, *outputs):
        return save(self.model(*outputs), folder)


def save(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def runtime_outputs(path, inputs):
    """With each node run as it is written, and with 8-bit products that do not saturate on AVX2."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    operators = [node.op_type for node in onnx.load(path, load_external_data=False).graph.node]
    if any(re.search("QLinear|Integer", operator) for operator in operators):
        # Exact products come from a rewrite of the weights, which is part of this level.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def input_arguments(folder, inputs):
    arguments = []
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"input{index}.npy", array)
        arguments += ["--input", f"{name}={folder}/input{index}.npy"]
    return arguments


def written_outputs(out, figures):
    return [np.load(out / output["file"]) for output in figures["outputs"]]


def both_outputs(folder, path, inputs, *arguments):
    """Pairs of hexlane's output, from a run that passes --check, and ONNX Runtime's."""
    figures = report(path, "--check", "--out", folder / "out", *input_arguments(folder, inputs), *arguments)
    pairs = list(zip(written_outputs(folder / "out", figures), runtime_outputs(path, inputs), strict=True))
    for ours, theirs in pairs:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return pairs


def cosine(a, b):
    a, b = a.ravel().astype(np.float64), b.ravel().astype(np.float64)
    return a @ b / np.sqrt((a @ a) * (b @ b))


def computing_nodes(path, *arguments):
    """The operator and the result's type of each node of the imported graph, but for layout changes."""
    text = hexlane("inspect", path, "--stage", "graph", *arguments).stdout
    nodes = re.findall(r": (\w+)[^(]*\(.* -> .* (\w+)\[", text)
    return [node for node in nodes if node[0] not in ("Reshape", "Transpose")]


def float_nodes(path):
    return [operator for operator, result in computing_nodes(path) if result.startswith("f")]


def quantised(path, samples, **options):
    """The model as ONNX Runtime's static quantiser leaves it."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        remaining = iter(samples)

        def get_next(self):
            return next(self.remaining, None)

    result = path.with_name("quantised.onnx")
    quantization.quantize_static(path, result, Samples(), **options)
    return result
