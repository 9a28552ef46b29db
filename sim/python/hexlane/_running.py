import io
import json
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ._errors import InputError, Mismatch
from ._native import core
from ._outputs import Outputs
from ._request import Config, FilePath, Inputs, Model, ModelOptions, Program, make_request


@dataclass(frozen=True)
class Result:
    outputs: dict[str, np.ndarray]
    """By name, in the graph's own order, types and shapes. Empty with `timing_only`."""

    report: dict[str, Any]
    """What report.json holds."""

    def __repr__(self) -> str:
        return f"<hexlane.Result: {self.report['cycles']:,} cycles, outputs {list(self.outputs)}>"


def run(
    model: Model,
    config: Config | None = None,
    inputs: Inputs | None = None,
    *,
    timing_only: bool = False,
    check: bool = False,
    strict: bool = False,
    max_cycles: int | None = None,
    out: FilePath | None = None,
    trace: FilePath | None = None,
    **options: Unpack[ModelOptions],
) -> Result:
    """Simulates a model, as `hexlane run` does. An input that is not given is seeded random."""
    if check and timing_only:
        raise InputError("check needs the values, which timing_only does not compute")
    flags = {"timing_only": bool(timing_only), "check": bool(check), "strict": bool(strict)}
    text, files = core.run(
        *make_request(model, config, inputs, options, max_cycles=max_cycles, out=out, trace=trace, **flags)
    )
    report = json.loads(text)
    if report["mismatches"]:
        raise Mismatch("\n".join(report["mismatches"]))
    return Result(Outputs.of(report["outputs"], [np.load(io.BytesIO(file)) for file in files]), report)


def compile(
    model: Model, config: Config = "base", inputs: Inputs | None = None, **options: Unpack[ModelOptions]
) -> Program:
    """Lowers a graph to a program, as `hexlane compile` does. The inputs are for calibration."""
    contents, assumptions, sources = core.compile(*make_request(model, config, inputs, options))
    return Program(contents, config, json.loads(assumptions), sources)
