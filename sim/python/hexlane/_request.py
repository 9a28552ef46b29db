"""Turns Python's arguments into the request that the native module reads."""

import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InputError
from ._native import core

FilePath = str | os.PathLike[str]

Config = FilePath | Mapping[str, Any]
"""A preset, a YAML file, or what such a file would hold: {"extends": "v75", "tcm.kib": 2048}."""

Inputs = Mapping[str, ArrayLike | FilePath] | Sequence[ArrayLike | FilePath] | np.ndarray
"""Arrays or files by name, a list of them in the model's order, or one array."""


class ModelOptions(TypedDict, total=False):
    """Each means what the command line's flag of that name does."""

    precision: Literal["w8a8", "w8a16", "w4a16", "fp16", "fp32"] | None
    weight_block: int
    shapes: Mapping[str, Sequence[int]]
    signature: str | None
    weights: FilePath | None
    seed: int
    iterations: int
    layer: str
    without: Sequence[str]
    op_packages: Sequence[FilePath]


@dataclass(frozen=True)
class Program:
    """A compiled model. `run` takes it, by default on the config that it was compiled for."""

    contents: bytes = field(repr=False)
    config: Config
    assumptions: list[str]
    _sources: list[bytes] = field(default_factory=list, repr=False, compare=False)

    def save(self, path: FilePath) -> None:
        """Writes it as a .hlx file, but not over one of the files that it was made from."""
        core.save(os.fsencode(path), self.contents, self._sources)


Model = FilePath | bytes | Program


def to_json(value: object) -> str:
    def plain(other: object) -> object:
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if isinstance(other, np.ndarray | np.generic):
            return other.tolist()
        if isinstance(other, Mapping | range):
            return dict(other) if isinstance(other, Mapping) else list(other)
        raise TypeError(f"hexlane cannot use a {type(other).__name__} here")

    return json.dumps(value, default=plain, ensure_ascii=False, allow_nan=False)


def without_nones(arguments: Mapping[str, object]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if value is not None}


def _settings(section: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        elif f"{prefix}{key}" not in ("extends", "version"):
            yield f"{prefix}{key}={value}"


def machine_request(config: Config | None) -> dict[str, Any]:
    if isinstance(config, Mapping):
        return {"config": config.get("extends", "base"), "overrides": list(_settings(config))}
    return without_nones({"config": config, "overrides": []})


def _input_arguments(inputs: Inputs | None) -> tuple[list[str], list[tuple[str, bytes]]]:
    """As for --input, and the arrays that stand in for files there."""
    given: list[tuple[str, str, ArrayLike | FilePath]] = []
    if isinstance(inputs, Mapping):
        given = [(f"{name}=", f"inputs[{name!r}]", value) for name, value in inputs.items()]
    elif isinstance(inputs, list | tuple):
        given = [("", f"inputs[{index}]", value) for index, value in enumerate(inputs)]
    elif inputs is not None:
        given = [("", "inputs", inputs)]  # type: ignore[list-item]
    arguments, arrays = [], []
    for name, label, value in given:
        if isinstance(value, str | os.PathLike):
            arguments.append(name + os.fspath(value))
            continue
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise InputError(f"{label}: it is not an array of numbers")
        file = io.BytesIO()
        np.save(file, array)
        arguments.append(name + label)
        arrays.append((label, file.getvalue()))
    return arguments, arrays


def make_request(
    model: Model, config: Config | None, inputs: Inputs | None, options: ModelOptions, **others: object
) -> tuple[str, bytes | None, list[tuple[str, bytes]]]:
    if unknown := options.keys() - ModelOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    request = without_nones({**options, **others})
    request |= machine_request(model.config if config is None and isinstance(model, Program) else config)
    request["shapes"] = [
        f"{name}={'x'.join(map(str, shape))}" for name, shape in request.get("shapes", {}).items()
    ]
    request["inputs"], arrays = _input_arguments(inputs)
    contents = model.contents if isinstance(model, Program) else model if isinstance(model, bytes) else None
    request["model"] = model if contents is None else "(in memory)"
    return to_json(request), contents, arrays
