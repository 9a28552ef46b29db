import io
import json
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ._errors import Mismatch
from ._kinds import Tensors
from ._native import core
from ._native.options import ModelOptions, RunOptions
from ._outputs import Outputs
from ._request import Config, Model, Program, make_request


@dataclass(frozen=True)
class Result:
    outputs: dict[str, np.ndarray]
    """By name, in the graph's own order, types and shapes. Empty with `timing_only`."""

    report: dict[str, Any]
    """What report.json holds."""

    def __repr__(self) -> str:
        return f"<hexlane.Result: {self.report['cycles']:,} cycles, outputs {list(self.outputs)}>"


def run(
    model: Model, config: Config | None = None, inputs: Tensors | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Simulates a model, as `hexlane run` does. An input that is not given is seeded random."""
    text, files = core.run(*make_request(model, config, {"inputs": inputs, **options}, RunOptions))
    report = json.loads(text)
    if report["mismatches"]:
        raise Mismatch("\n".join(report["mismatches"]))
    return Result(Outputs.of(report["outputs"], [np.load(io.BytesIO(file)) for file in files]), report)


def compile(
    model: Model, config: Config = "base", inputs: Tensors | None = None, **options: Unpack[ModelOptions]
) -> Program:
    """Lowers a graph to a program, as `hexlane compile` does. The inputs are for calibration."""
    contents, assumptions, sources = core.compile(*make_request(model, config, {"inputs": inputs, **options}))
    return Program(contents, config, json.loads(assumptions), sources)
