import json
import operator
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.compile_spec_schema import CompileSpec
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.backend.utils import tag_constant_data
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from .._errors import InputError
from .._native import core
from .._native.options import ModelOptions
from .._request import Config, machine_request, make_request, to_json
from ._lowering import KEPT_WHOLE, Lowering, operator_name
from ._quantisation import DEQUANTISERS

SPEC_KEY = "hexlane_compile_spec"
SPEC_VERSION = 1


def compile_spec(config: Config = "base", **options: Unpack[ModelOptions]) -> list[CompileSpec]:
    """Selects the machine, which the .pte then carries, and any option of `hexlane.compile`."""
    make_request(b"", config, options)
    machine = json.loads(to_json(machine_request(config)))
    settings = core.settings(to_json(machine))
    if machine["config"] not in core.presets:  # A file may not be there when the .pte runs.
        machine = {"config": "base", "overrides": settings}
    return [CompileSpec(SPEC_KEY, to_json({"version": SPEC_VERSION, **machine, "options": options}).encode())]


def request_for(
    model: bytes, specs: Sequence[CompileSpec]
) -> tuple[str, bytes | None, list[tuple[str, bytes]]]:
    spec = next((json.loads(one.value) for one in specs if one.key == SPEC_KEY), None)
    if spec is None or spec.get("version") != SPEC_VERSION:
        raise InputError("the compile specs need one from hexlane.executorch.compile_spec")
    settings = dict(setting.split("=", 1) for setting in spec["overrides"])
    return make_request(model, {"extends": spec["config"], **settings}, spec["options"])


class HexlaneBackend(BackendDetails):  # type: ignore[misc]
    """Its processed bytes are a hexlane program."""

    @staticmethod
    def preprocess(edge_program: ExportedProgram, compile_specs: list[CompileSpec]) -> PreprocessResult:
        lowering = Lowering(edge_program)
        if lowering.problems:
            raise InputError(lowering.describe_problems())
        contents, *_ = core.compile(*request_for(lowering.graph.serialised(), compile_specs))
        return PreprocessResult(processed_bytes=contents, debug_handle_map={})


class HexlanePartitioner(Partitioner):  # type: ignore[misc]
    """Delegates every node that hexlane runs. `unsupported` then says why each of the others stayed."""

    def __init__(self, compile_specs: list[CompileSpec] | None = None) -> None:
        super().__init__()
        self.compile_specs = compile_specs or compile_spec()
        self.unsupported: dict[str, str] = {}

    def ops_to_not_decompose(self, ep: ExportedProgram) -> tuple[list[Any], Callable[[Node], bool]]:
        """One that could not be lowered whole may still be in parts."""
        judged = {node.name: node for node in self.problems_of(ep)}
        return list(KEPT_WHOLE), lambda node: node.name not in judged

    def problems_of(self, program: ExportedProgram) -> dict[Node, str]:
        lowering = Lowering(program)
        problems = dict(lowering.problems)
        if lowering.graph.outputs:
            for line in json.loads(
                core.problems(*request_for(lowering.graph.serialised(), self.compile_specs))
            ):
                problems |= {
                    node: line.partition("): ")[2]
                    for node, name in lowering.names.items()
                    if f": node '{name}' (" in line
                }
        return problems

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        problems = self.problems_of(exported_program)
        calls = [node for node in exported_program.graph.nodes if node.op == "call_function"]
        self.unsupported = {
            node.name: problems[node]
            for node in calls
            if node in problems and node.target is not operator.getitem
        }
        supported = {node for node in calls if node not in problems and node.meta.get("val") is not None}
        # Weights that only other back ends read are not worth a delegate of their own.
        supported -= {
            node
            for node in calls
            if operator_name(node) in DEQUANTISERS
            and problems.keys() >= node.users.keys()
            and node.all_input_nodes[0].op == "placeholder"
        }
        support = create_op_support(lambda _, node: node in supported)
        partitioner = CapabilityBasedPartitioner(
            exported_program.graph_module, support, allows_single_node_partition=True
        )
        tags = {}
        for partition in partitioner.propose_partitions():
            tag = f"hexlane{partition.id}"
            tags[tag] = DelegationSpec(HexlaneBackend.__name__, self.compile_specs)
            for node in partition.nodes:
                node.meta["delegation_tag"] = tag
        tag_constant_data(exported_program)
        return PartitionResult(exported_program, tags)
