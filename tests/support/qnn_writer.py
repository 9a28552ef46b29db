"""Writes small graphs in the forms of the QNN converter: each generation of .cpp and JSON, and the .bin."""

import io
import json
import tarfile
from dataclasses import dataclass

import numpy as np

QUANTISED_TYPES = {
    "uint8": ("UFIXED_POINT_8", 1032),
    "int8": ("SFIXED_POINT_8", 776),
    "uint16": ("UFIXED_POINT_16", 1046),
    "int16": ("SFIXED_POINT_16", 790),
    "int32": ("SFIXED_POINT_32", 818),
}
PLAIN_TYPES = {
    "float32": ("FLOAT_32", 562),
    "float16": ("FLOAT_16", 534),
    "int32": ("INT_32", 50),
    "uint32": ("UINT_32", 306),
    "int64": ("INT_64", 100),
    "bool": ("BOOL_8", 1288),
}
ROLES = {"APP_WRITE": 0, "APP_READ": 1, "NATIVE": 3, "STATIC": 4}
CPP_FORMS = ("inline", "functions", "one line")
JSON_FORMS = ("public json", "named json", "numbered json")


@dataclass
class Tensor:
    name: str
    shape: tuple
    scale: object = 0.05  # A list gives one for each index of the axis, and None a plain tensor.
    zero: int = 128
    dtype: str = "uint8"
    values: object = None
    axis: int = -1
    bits: int = 0  # If fewer than the type has.

    @property
    def is_quantised(self):
        return self.scale is not None and self.dtype in QUANTISED_TYPES

    @property
    def type(self):
        return (QUANTISED_TYPES if self.is_quantised else PLAIN_TYPES)[self.dtype]

    @property
    def scales(self):
        return [float(scale) for scale in np.ravel(np.float32(self.scale or 0))]

    def real(self, stored=None):
        stored = (self.values if stored is None else stored).astype(float)
        if not self.is_quantised:
            return stored
        along = [-1 if axis == self.axis % stored.ndim else 1 for axis in range(stored.ndim)]
        return np.reshape(self.scales, along) * (stored - self.zero)

    def steps(self, real):
        limits = np.iinfo(self.dtype)
        return np.clip(real / self.scales[0] + self.zero, limits.min, limits.max)


@dataclass
class Node:
    kind: str
    inputs: list  # None stands for an optional input that is left out.
    outputs: list
    role: str
    parameters: dict


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


class CppWriter:
    """Version 1 has everything in the entry point, and version 2 a function for each tensor and node."""

    def __init__(self, version):
        self.version = version
        self.lines = []
        self.arrays = 0

    def array(self, element_type, values):
        if not values:
            return "nullptr"
        self.arrays += 1
        self.lines.append(f"{element_type} array{self.arrays}[] = {braces(values)};")
        return f"array{self.arrays}"

    def encoding(self, tensor):
        scales = [f"{scale:.24f}f" for scale in tensor.scales]
        pairs = [f".scale= {scale}, .offset= {-tensor.zero}" for scale in scales]
        width = f".bitwidth= {tensor.bits}, " if tensor.bits else ""
        axis = f".axis= {tensor.axis % len(tensor.shape)}"
        if len(scales) == 1:
            form = "BW_SCALE_OFFSET" if tensor.bits else "SCALE_OFFSET"
            member, fields = "bwScaleOffset" if tensor.bits else "scaleOffset", pairs[0]
        elif tensor.bits:
            offsets = self.array("int32_t", [-tensor.zero] * len(scales) if tensor.zero else [])
            form, member = "BW_AXIS_SCALE_OFFSET", "bwAxisScaleOffset"
            listed = self.array("float", scales)
            fields = f"{axis}, .numElements= {len(scales)}, .scales={listed}, .offsets={offsets}"
        else:
            listed = self.array("Qnn_ScaleOffset_t", [braces([pair]) for pair in pairs])
            form, member = "AXIS_SCALE_OFFSET", "axisScaleOffset"
            fields = f"{axis}, .numScaleOffsets= {len(pairs)}, .scaleOffset={listed}"
        form = form if tensor.scale else "UNDEFINED"
        return f"QNN_QUANTIZATION_ENCODING_{form}, {{.{member}Encoding= {{{width}{fields}}}}}"

    def describe(self, tensor, role):
        data = f"BINVARSTART({tensor.name})" if role == "STATIC" else "nullptr"
        layout, later = (
            ("FLAT_BUFFER", "") if self.version == 1 else ("DENSE", ", .isDynamicDimensions= nullptr")
        )
        return (
            f"(Qnn_Tensor_t) {{.version= QNN_TENSOR_VERSION_{self.version}, {{.v{self.version}= {{.id=0, "
            f'.name= "{tensor.name}",\n.type= QNN_TENSOR_TYPE_{role}, '
            f".dataFormat= QNN_TENSOR_DATA_FORMAT_{layout}, .dataType= QNN_DATATYPE_{tensor.type[0]},\n"
            f".quantizeParams= {{QNN_DEFINITION_DEFINED, {self.encoding(tensor)}}}, "
            f".rank= {len(tensor.shape)},\n.dimensions={self.array('uint32_t', tensor.shape)}, "
            f"{{.clientBuf= {{.data={data}}}}}{later}}}}}}}"
        )

    def parameter(self, name, value):
        if isinstance(value, list):
            data = self.array("int32_t", np.ravel(value).tolist())
            body = f".tensorParam=(Qnn_Tensor_t) {{{{.clientBuf= {{.data=(uint8_t*){data}}}}}}}"
        elif isinstance(value, float):
            body = f".scalarParam= (Qnn_Scalar_t) {{QNN_DATATYPE_FLOAT_32, {{.floatValue = {value:.12f}f}}}}"
        else:
            body = f".scalarParam= (Qnn_Scalar_t) {{QNN_DATATYPE_UINT_32, {{.uint32Value = {value}}}}}"
        return f'{{.name="{name}", {{{body}}}}}'

    def add_tensor(self, tensor, role):
        text = self.describe(tensor, role)
        self.lines.append(f'VALIDATE(net.addTensor("{tensor.name}", // Tensor Name\n{text}), err);')

    def add_node(self, node):
        listed = self.array("Qnn_Param_t", [self.parameter(*item) for item in node.parameters.items()])
        names = self.array(
            "const char*", [f'"{tensor.name if tensor else "absent"}"' for tensor in node.inputs]
        )
        outputs = self.array("Qnn_Tensor_t", [self.describe(output, node.role) for output in node.outputs])
        self.lines.append(
            f'VALIDATE(net.addNode(QNN_OPCONFIG_VERSION_1, "{node.outputs[0].name}", // Node Name\n'
            f'"qti.aisw", "{node.kind}",\n{listed}, {len(node.parameters)}, {names}, {len(node.inputs)}, '
            f"{outputs}, {len(node.outputs)}), err);"
        )

    def text(self, net):
        absent = [(Tensor("absent", (0,)), "NULL")] * any(None in node.inputs for node in net.nodes)
        steps = [(self.add_tensor, entry) for entry in net.tensors + absent]
        functions, calls = [], []
        for index, (add, arguments) in enumerate(steps + [(self.add_node, [node]) for node in net.nodes]):
            self.lines = []
            add(*arguments)
            body = "\n".join(self.lines)
            if self.version == 1:
                calls.append(body)
            else:
                name = f"add{'Tensor' if index < len(steps) else 'Node'}_{index}"
                functions.append(f"static ModelError_t {name}(QnnModel& net){{\n{body}\nreturn err;\n}}\n")
                calls.append(f"VALIDATE({name}(net), err);")
        entry_point = "ModelError_t QnnModel_composeGraphs() {\n" + "\n".join(calls) + "\n}\n"
        return '#include "QnnModel.hpp"\n' + "".join(functions) + entry_point


def json_tensor(tensor, role, form):
    pairs = [{"scale": scale, "offset": -tensor.zero} for scale in tensor.scales]
    if form != "public json":
        pairs = [pair | {"bitwidth": tensor.bits or 8 * np.dtype(tensor.dtype).itemsize} for pair in pairs]
    per_axis = len(pairs) > 1
    key = ("bw_" if tensor.bits else "") + ("axis_scale_offset" if per_axis else "scale_offset")
    number = int(per_axis) + (2 if tensor.bits else 0) if tensor.scale else 2147483647
    encoding = {"axis": tensor.axis % len(tensor.shape), "scale_offsets": pairs} if per_axis else pairs[0]
    layout = {"axis_format": "ANY"}
    if form == "numbered json":
        layout = {"permute_order_to_src": list(range(len(tensor.shape))), "is_dynamic_dims": []}
    described = {"type": ROLES[role], "data_type": tensor.type[1], "dims": tensor.shape}
    return described | layout | {"quant_params": {"encoding": number, key: encoding}}


# The converter's own type for a public one, and the parameter that then holds the public name.
INTERNAL_TYPES = {
    "ElementWiseAdd": ("Eltwise_Binary", "eltwise_type"),
    "ElementWiseSelect": ("Eltwise_Ternary", "eltwise_type"),
    "ElementWiseBinary": ("Eltwise_Binary", None),
    "ElementWiseUnary": ("Eltwise_Unary", None),
    "Tanh": ("Neuron", "neuron_type"),
    "PoolMax2d": ("Pool", "pool_type"),
    "ReduceMean": ("Reduce", "reduce_type"),
}


def json_node(node, form):
    kind, scalars, arrays = node.kind, {}, {}
    if form != "public json":
        string_code = "1544" if form == "numbered json" else "2147483647"
        kind, key = INTERNAL_TYPES.get(node.kind, (node.kind, None))
        scalars = {"packageName": {string_code: "qti.aisw"}} | (
            {key: {string_code: node.kind}} if key else {}
        )
    for name, value in node.parameters.items():
        if isinstance(value, list):
            arrays[name] = {f"{node.outputs[0].name}_{name}": {"data": value}}
        else:
            scalars[name] = {"562" if isinstance(value, float) else "306": value}
    return {
        "package": "qti.aisw",
        "type": kind,
        "scalar_params": scalars,
        "tensor_params": arrays,
        "input_names": [tensor.name if tensor else "" for tensor in node.inputs],
        "output_names": [tensor.name for tensor in node.outputs],
    }


class Net:
    def __init__(self):
        self.tensors = []
        self.nodes = []

    def add(self, tensor):
        self.tensors.append((tensor, "APP_WRITE" if tensor.values is None else "STATIC"))
        return tensor

    def node(self, kind, inputs, output, role="APP_READ", **parameters):
        self.nodes.append(
            Node(kind, inputs, output if isinstance(output, list) else [output], role, parameters)
        )
        return output

    def text(self, form):
        if form in CPP_FORMS:
            text = CppWriter(1 if form == "inline" else 2).text(self)
            return text.replace("\n", " ") if form == "one line" else text
        tensors = self.tensors + [(output, node.role) for node in self.nodes for output in node.outputs]
        graph = {
            "tensors": {tensor.name: json_tensor(tensor, role, form) for tensor, role in tensors},
            "nodes": {node.outputs[0].name: json_node(node, form) for node in self.nodes},
        }
        return json.dumps({"graph": graph})

    def write(self, folder, form="inline"):
        with tarfile.open(folder / "net.bin", "w") as archive:
            for tensor, role in self.tensors:
                if role == "STATIC":
                    entry = tarfile.TarInfo(f"{tensor.name}.raw")
                    entry.size = tensor.values.nbytes
                    archive.addfile(entry, io.BytesIO(tensor.values.tobytes()))
        path = folder / ("net.cpp" if form in CPP_FORMS else "net_net.json")
        path.write_text(self.text(form))
        return path
