"""A TOSA graph that breaks a rule is refused with the operator and the rule; Arm's tools are the judge."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from harness import hexlane, refusal
from tosa_broken_graphs import ATTRIBUTES, CASES
from tosa_reference import TOOLS, VALID

OPERATORS = sorted({case.operator for case in CASES})


def label(case):
    return f"{case.operator} {case.rule or 'valid'}"


def mostly_full(cases, key):
    """Only the first case with each key is in the quick run."""
    first = {key(case): case for case in reversed(cases)}
    marks = [[] if first[key(case)] is case else [pytest.mark.full] for case in cases]
    return [pytest.param(case, id=label(case), marks=mark) for case, mark in zip(cases, marks, strict=True)]


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_broken_rule_is_named(operator, tmp_path):
    for case in CASES:
        if case.operator != operator:
            continue
        model = case.graph().write(tmp_path / "graph.tosa")
        if case.rule:
            message = refusal("run", model)
            _, rule, facts = message.partition(f"{operator} breaks the rule {case.rule}: ")
            assert rule, message
            assert case.facts in facts
        else:
            hexlane("run", model)


@pytest.mark.parametrize("case", mostly_full(CASES, lambda case: case.rule))
def test_the_reference_model_agrees(case, tmp_path):
    verdict = case.graph().run_reference(tmp_path / "graph.tosa")
    kind = case.rule.partition("(")[0]
    agrees = verdict.status != VALID and f"{kind}() fails" in verdict.log if kind else verdict.status == VALID
    assert agrees != bool(case.dissent), verdict.log


def test_an_enumeration_with_an_unknown_number(tmp_path):
    case = next(case for case in CASES if case.operator == "RESCALE")
    model = tmp_path / "graph.tosa"
    single, double = (
        np.fromfile(case.valid(rounding_mode=mode).graph().write(model), np.uint8)
        for mode in ("SINGLE_ROUND", "DOUBLE_ROUND")
    )
    np.where(single == double, single, 9).tofile(model)
    assert f"RESCALE breaks the rule {ATTRIBUTES}: rounding_mode is 9, not one of" in refusal("run", model)


MLIR_TYPES = {"bool": "i1", "fp16": "f16", "fp32": "f32"}
MLIR_ENUMERATIONS = {"mode": "resize_mode", "nan_mode": "nan_mode", "rounding_mode": "rounding_mode"}


def mlir_element(type):
    return MLIR_TYPES.get(type.lower(), type.lower().replace("int", "i"))


def mlir_type(value):
    if value.type == "shape":
        return f"!tosa.shape<{value.shape[0]}>"
    sizes = ["?" if size < 0 else str(size) for size in value.shape]
    return f"tensor<{'x'.join([*sizes, mlir_element(value.type)])}>"


def mlir_attribute(name, value, type):
    if name in ("min_val", "max_val"):
        bits = np.float32(value).view(np.uint32)
        return f"0x{bits:08X} : f32" if type == "fp32" else f"{value} : {mlir_element(type)}"
    if name in MLIR_ENUMERATIONS:
        return f"#tosa.{MLIR_ENUMERATIONS[name]}<{value.replace('NEAREST', 'NEAREST_NEIGHBOR')}>"
    if isinstance(value, list):
        return f"array<{'i32' if name == 'perms' else 'i64'}: {', '.join(map(str, value))}>"
    if isinstance(value, bool):
        return str(value).lower()
    return mlir_element(value) if name == "acc_type" else f"{value} : i32"


def write_mlir(graph, path):
    """Writes a graph of one operation in MLIR's generic syntax, and gives the number of its line."""
    [operation] = graph.operations
    result = mlir_type(operation.output)
    arguments = ", ".join(f"%{value.name}: {mlir_type(value)}" for value in graph.inputs)
    lines = [f"func.func @main({arguments}) -> {result} {{"]
    for value in graph.constants:
        maker, stored = "const", mlir_type(value)
        if value.type == "shape":
            maker, stored = "const_shape", f"tensor<{value.data.size}xindex>"
        values = (
            f'dense<"0x{value.data.tobytes().hex()}">'
            if "fp" in value.type
            else f"dense<{value.data.tolist()}>"
        )
        lines.append(
            f'%{value.name} = "tosa.{maker}"() {{values = {values} : {stored}}} : () -> {mlir_type(value)}'
        )
    names = ", ".join(f"%{value.name}" for value in operation.inputs)
    types = ", ".join(map(mlir_type, operation.inputs))
    attributes = ", ".join(
        f"{name} = {mlir_attribute(name, value, operation.output.type)}"
        for name, value in operation.attributes.items()
    )
    lines.append(
        f'%result = "tosa.{operation.operator.lower()}"({names}) {{{attributes}}} : ({types}) -> {result}'
    )
    path.write_text("\n".join([*lines, f"return %result : {result}", "}"]))
    return len(lines)


IN_MLIR = [case for case in CASES if "UNKNOWN" not in case.arguments.values()]


@pytest.mark.parametrize("case", mostly_full(IN_MLIR, lambda case: case.rule[:10]))
def test_the_same_graph_in_mlir(case, tmp_path):
    """MLIR's verifier finds most of these first, and states them in its own words."""
    model = tmp_path / "graph.mlir"
    line = write_mlir(case.graph(), model)
    if case.rule:
        message = refusal("run", model)
        assert f"graph.mlir:{line}:" in message
        assert f"'tosa.{case.operator.lower()}'" in message or f"{case.operator} breaks the rule" in message
    else:
        hexlane("run", model)


def test_an_attribute_beyond_32_bits_in_mlir(tmp_path):
    case = next(case for case in CASES if case.operator == "MAX_POOL2D")
    wide = case.valid(stride=[2**32 + 2, 3], kernel=[6, 3], **case.output(1, 1, 3, 2))
    write_mlir(wide.graph(), tmp_path / "graph.mlir")
    message = refusal("run", tmp_path / "graph.mlir")
    assert f"MAX_POOL2D breaks the rule {ATTRIBUTES}: stride is [4294967298, 3], which int32" in message


# What our message says of each fault that Arm's generator can put in a graph.
ARM_FAULTS = {
    r"ArgmaxOutput(Rank|Shape)Mismatch": r"flatten\(left_shape",
    r"Axis(LargerRank|SmallerZero)": "axis < 0",
    r"(Batch|Channel)Mismatch": "[NC] is .* in the shape of input",
    r"Border(LargerEqualMax|SmallerMin)": "border_. < -16",
    r"BroadcastShapesMismatch": r"shape2\[i\] != 1",
    r"ConcatInputDimMismatch": r"shapes1\[shape_index\]\[axis_index\]",
    r"ConcatInputRankMismatch": r"rank\(shapes1\[shape_index\]\)",
    r"ConcatNoInputList": r"input1 == \[\]",
    r"ConcatShapeSumMismatch": "axis_sum",
    r"ConvBiasShapeMismatch": "BC != ",
    r"(Conv|Pooling|Resize)OutputShapeMismatch": r"\(O[DHW] != ",
    r"(Conv|Pooling|Resize)OutputShapeNonInteger": "idiv_check needs",
    r"DilationSmallerOne": "dilation_y < 1",
    r"DimensionMismatch": "shape != broadcast_shape",
    r"IndexOutsideBounds": "index >= rank|index < 0",
    r"IndexUsedTwice": "indexes_used",
    r"InputRank1WrongRank": "rank",
    r"InputSizeStartLengthMismatch": r"length\(start\)",
    r"(U16)?InputZeroPointNot(Zero|Valid)": "(input1?|A)_zp != 0",
    r"KernelSmallerOne": "kernel_y < 1",
    r"MaxDimExceeded": ">= 16384",
    r"MaxSmallerMin": "max_val < min_val",
    r"Offset(LargerEqualMax|SmallerMin)": "offset_. < -scale",
    r"(U16)?OutputZeroPointNot(Zero|Valid)": "output_zp != 0",
    r"PadLargerEqualKernel": "pad_\\w+ (>= kernel|<= -K)",
    r"PadOutputShapeMismatch": r"shape\[i\] != padding",
    r"PadSmallerZero": "pad_top < 0|padding.* < 0",
    r"RankMismatch": r"rank\(shape1?\) != rank",
    r"Rescale\w+Unsigned": "&& (in|out)put_unsigned",
    r"RescalePerChannelRank0": "per_channel && rank",
    r"ScaleDLargerMax": "scale_y_d >= 16",
    r"ScaleNLargerMax": "scale_y_n > ",
    r"ScaleNotTrue": "!scale32 && ",
    r"ScaleSmallerEqualZero": "scale_y_n <= 0",
    r"ScaleTrue": "scale32 && in_t",
    r"ShapeOfAxisNotOne": r"shape\[axis\] != 1",
    r"SizeOutputShapeMismatch": r"shape\[index\] != size",
    r"SizeSmallerEqualZero": r"size\[index\] <= 0",
    r"StartSizeOutsideBounds": r"start\[index\] \+ size",
    r"StartSmallerZero": r"start\[index\] < 0",
    r"StrideSmallerOne": "stride_y < 1",
    r"TensorSizeInputOutputMismatch": "tensor_size",
    r"TileMultiplesOutputShapeMismatch": r"multiples\[i\]",
    r"TransposePermsOutputShapeMismatch": r"perms\[i\]|tensor_size",
    r"WeightZeroPointNotZero": "weight_zp != 0",
    r"Wrong(In|Out)putList": "the number of (in|out)puts|input1 == |there is no tensor named",
    r"WrongRank": "must have rank|in_out_t is bool",  # It also gathers bools, as only TOSA 1.1 may.
}
ANY_RANK = {"ARGMAX", "PAD", "SLICE", "TILE", "TRANSPOSE"} | {name for name in OPERATORS if "REDUCE" in name}


@pytest.mark.full
def test_the_negative_tests_of_arms_generator(tmp_path):
    names = [operator.lower() for operator in OPERATORS]
    selection = tmp_path / "selection.json"
    selection.write_text(
        json.dumps({name: {"selection": {"default": {"num_errorifs": 5}}} for name in names})
    )
    options = (
        "--test-type negative --tosa-version 1.0.2 --seed 1 "
        "--tensor-dim-range 8,12 "  # It fails on smaller ones, which it halves to nothing for CONCAT.
        "--extension tosa-ext-int16 tosa-ext-int4 tosa-ext-doubleround "
        "--target-dtype bool int4 int8 int16 int32 int48 fp16 fp32"
    )
    command = [sys.executable, "-m", "tosa_tools.generator.tosa_verif_build_tests", *options.split()]
    command += ["-o", tmp_path, "--filter", f"({'|'.join(names)})$", "--test-selection-config", selection]
    paths = os.pathsep.join([str(TOOLS), *sys.path])
    subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True, timeout=600)
    operators, misses = set(), []
    for description in sorted(tmp_path.rglob("desc.json")):
        details = json.loads(description.read_text())["test_details"]
        model = description.with_name("test.tosa")
        operators.add(details["operator"])
        if details["ERRORIF"] == "WrongRank" and details["operator"] in ANY_RANK:
            hexlane("run", model)  # A rank above 6 breaks only a level's limit.
            continue
        [words] = [words for fault, words in ARM_FAULTS.items() if re.fullmatch(fault, details["ERRORIF"])]
        message = refusal("run", model)
        if not re.search(rf"\({details['operator']}\): .*({words})", message):
            misses.append(message)
    assert misses == []
    assert operators == set(OPERATORS) - {"IDENTITY"}
