"""Writes small MLIR functions, and runs them with upstream's own lowering and mlir-runner."""

import re
import subprocess
from pathlib import Path

import numpy as np

LOWERING = (
    "builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith{include-apply-rescale=true},"
    "tosa-to-tensor),one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,"
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts)"
)
LIBRARIES = Path("/usr/lib/llvm-22/lib")


def tensor(text):
    return text if text.startswith("!") else f"tensor<{text}>"


class Function:
    """Its header is line 1, and each operation takes one line. Types are written without 'tensor<>'."""

    def __init__(self, *input_types):
        self.types = {f"%arg{index}": tensor(text) for index, text in enumerate(input_types)}
        self.inputs = list(self.types)
        self.lines = []

    def statement(self, text, result_type):
        name = f"%{len(self.lines)}"
        self.types[name] = tensor(result_type)
        self.lines.append(f"  {name} = {text}")
        return name

    def types_of(self, values):
        return ", ".join(self.types[value] for value in values)

    def add(self, operator, operands, result_type, attributes="", suffix=""):
        signature = f"({self.types_of(operands)}) -> {tensor(result_type)}"
        text = f'"{operator}"({", ".join(operands)}) {{{attributes}}} : {signature}{suffix}'
        return self.statement(text, result_type)

    def constant(self, values, stored_type, result_type=None):
        literal = values if isinstance(values, str) else f"dense<{str(values).lower()}>"
        attribute = f"values = {literal} : {tensor(stored_type)}"
        return self.add("tosa.const", [], result_type or stored_type, attribute)

    def shape(self, *sizes):
        attribute = f"values = dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
        return self.add("tosa.const_shape", [], f"!tosa.shape<{len(sizes)}>", attribute)

    def text(self, *outputs, name="@main"):
        outputs = outputs or list(self.types)[-1:]
        arguments = ", ".join(f"{value}: {self.types[value]}" for value in self.inputs)
        header = f"func.func {name}({arguments}) -> ({self.types_of(outputs)}) {{"
        return "\n".join(
            [header, *self.lines, f"  return {', '.join(outputs)} : {self.types_of(outputs)}", "}\n"]
        )


def mlir_opt(text, *options):
    command = ["mlir-opt-22", *options]
    return subprocess.run(
        command, input=text.encode(), stdout=subprocess.PIPE, check=True, timeout=600
    ).stdout


def type_of(array):
    return "x".join([*map(str, array.shape), f"i{8 * array.itemsize}"])


def run_upstream(text, arrays, result_type):
    """What a module's @main, which has one integer result, gives for these arrays, flattened."""
    caller = Function()
    operands = [caller.constant(f'dense<"0x{array.tobytes().hex()}">', type_of(array)) for array in arrays]
    result = caller.add("func.call", operands, result_type, "callee = @main")
    wide = caller.add("tosa.cast", [result], re.sub(r"i\d+$", "i32", result_type))
    unranked = caller.add("tensor.cast", [wide], "*xi32")
    harness = [
        "func.func private @printMemrefI32(tensor<*xi32>)",
        "func.func @start() {",
        *caller.lines,
        f"call @printMemrefI32({unranked}) : (tensor<*xi32>) -> ()",
        "return }}",
    ]
    lowered = mlir_opt(text[: text.rindex("}")] + "\n".join(harness), f"--pass-pipeline={LOWERING}")
    libraries = f"{LIBRARIES}/libmlir_runner_utils.so,{LIBRARIES}/libmlir_c_runner_utils.so"
    command = ["mlir-runner-22", "-e", "start", "-entry-point-result=void", f"-shared-libs={libraries}"]
    printed = subprocess.run(command, input=lowered, stdout=subprocess.PIPE, check=True, timeout=600).stdout
    return np.array(re.findall(rb"-?\d+", printed.partition(b"data =")[2]), dtype=np.int64)
