"""Writes small TFLite models, and runs them on hexlane and on LiteRT's reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from harness import report

ABSENT = -1
LAST_BYTE_CODE = 127


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


def options(table, **fields):
    """Such as options("Conv2D", strideW=2)."""
    made = getattr(schema, f"{table}OptionsT")()
    for field, value in fields.items():
        assert hasattr(made, field), field
        setattr(made, field, value)
    return made


class Graph:
    """A subgraph. Tensors are indices. An encoding is (scale, zero point), or arrays of them and an axis."""

    def __init__(self, model=None):
        self.model = model or schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.subgraph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.subgraph)
        self.values = []

    def __getitem__(self, index):
        return self.subgraph.tensors[index]

    def tensor(self, dtype, encoding=None, shape=()):
        index = len(self.subgraph.tensors)
        made = schema.TensorT(shape=list(shape), type=type_code(dtype), name=f"t{index}")
        if encoding:
            scales, zero_points = (np.atleast_1d(part).tolist() for part in encoding[:2])
            made.quantization = schema.QuantizationParametersT(
                scale=scales,
                zeroPoint=zero_points,
                quantizedDimension=encoding[2] if len(encoding) > 2 else 0,
            )
        self.subgraph.tensors.append(made)
        return index

    def input(self, array, encoding=None):
        self.subgraph.inputs.append(self.tensor(array.dtype, encoding, array.shape))
        self.values.append(array)
        return self.subgraph.inputs[-1]

    def constant(self, array, encoding=None, int4=False):
        array = np.asarray(array, None if isinstance(array, np.ndarray | np.generic) else np.int32)
        index = self.tensor(array.dtype, encoding, array.shape)
        data = np.frombuffer(array.tobytes(), np.uint8)
        if int4:
            nibbles = np.append(data & 15, np.zeros(data.size % 2, np.uint8))
            data = nibbles[::2] | nibbles[1::2] << 4
            self[index].type = schema.TensorType.INT4
        self[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=data))
        return index

    def variable(self, dtype, encoding, shape):
        index = self.tensor(dtype, encoding, shape)
        self[index].isVariable = True
        return index

    def operator(self, name, inputs, outputs, settings=None):
        """A name that is not a builtin's makes a custom operator."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(
                deprecatedBuiltinCode=min(code, LAST_BYTE_CODE),
                builtinCode=code,
                customCode=name if code == schema.BuiltinOperator.CUSTOM else None,
                version=2 if name == "BROADCAST_TO" else 1,
            )
        )
        made = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=outputs)
        table = type(settings).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, table):
            made.builtinOptionsType, made.builtinOptions = getattr(schema.BuiltinOptions, table), settings
        elif settings:
            made.builtinOptions2Type, made.builtinOptions2 = getattr(schema.BuiltinOptions2, table), settings
        self.subgraph.operators.append(made)
        return made

    def apply(self, name, inputs, dtype, encoding=None, settings=None, shape=()):
        result = self.tensor(dtype, encoding, shape)
        self.operator(name, inputs, [result], settings)
        return result

    def output(self, *tensors):
        self.subgraph.outputs += tensors

    def sign(self, key, inputs, outputs):
        """Both map the signature's names to tensors."""
        ports = (
            [schema.TensorMapT(name=name, tensorIndex=index) for name, index in named.items()]
            for named in (inputs, outputs)
        )
        signature = schema.SignatureDefT(*ports, key, self.model.subgraphs.index(self.subgraph))
        self.model.signatureDefs = [*(self.model.signatureDefs or []), signature]

    def save(self, folder):
        (folder / "model.tflite").write_bytes(serialise(self.model))
        return folder / "model.tflite"


def serialise(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def parse(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def run_litert(path, values):
    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    for index, value in zip(inputs, values, strict=True):
        interpreter.resize_tensor_input(index, value.shape)
    interpreter.allocate_tensors()
    for index, value in zip(inputs, values, strict=True):
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def run_hexlane(folder, path, values, *arguments):
    """Gives the outputs in order, and the report."""
    subgraph = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    for at, value in enumerate(values):
        name = (subgraph.Tensors(subgraph.Inputs(at)).Name() or b"").decode() or f"input{at}"
        np.save(folder / f"{at}.npy", value)
        arguments += ("--input", f"{name}={folder / str(at)}.npy")
    figures = report(path, "--check", "--out", folder / "out", *arguments)
    return [np.load(folder / "out" / output["file"]) for output in figures["outputs"]], figures
