"""Hands a batch of cases to the Rust program, and collects what came of each."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .dtypes import DType, Values, from_numpy
from .model import Arguments, File, Operand, Shape


@dataclass(frozen=True)
class Result:
    dtype: str
    values: Values
    strides: Shape = ()


@dataclass(frozen=True)
class Failure:
    # A variant of the library's `Error`; or "Panic", "Crash" or "Unreadable".
    variant: str
    message: str


def run(
    program: Path, calls: Sequence[tuple[str, Arguments]], device: str | None = None
) -> list[Result | Failure]:
    """On `device`, or else on the one that `ARRAYFUSE_DEVICE` picks."""
    env = None if device is None else {**os.environ, "ARRAYFUSE_DEVICE": device}
    with tempfile.TemporaryDirectory(prefix="conformance-") as name:
        folder = Path(name)
        _write_cases(folder, calls)
        process = subprocess.run([program], cwd=folder, env=env, capture_output=True, text=True)
        if process.returncode == 0:
            return _read_outcomes(folder, calls, process.stdout.splitlines())
    if len(calls) == 1:
        return [Failure("Crash", f"status {process.returncode}: {process.stderr.strip()}")]
    # The results died with the process, so halve the batch until the culprit is alone.
    half = len(calls) // 2
    return run(program, calls[:half], device) + run(program, calls[half:], device)


def _write_cases(folder: Path, calls: Sequence[tuple[str, Arguments]]) -> None:
    inputs: dict[str, Values] = {}

    def encoded(argument: object, position: int) -> object:
        match argument:
            case Operand():
                key = str(len(inputs))
                inputs[key] = argument.stored
                return {
                    "input": key,
                    "dtype": argument.dtype.name,
                    "slice": argument.ranges,
                    "permute": argument.permutation,
                    "shape": argument.shape,
                    "scalar": argument.is_scalar,
                }
            case File(write=write):
                if write:
                    write(_path_of_file(folder, position))
                return str(_path_of_file(folder, position))
            case list() | tuple():
                return [encoded(item, position) for item in argument]
            case DType() | float():
                return repr(argument)
        return argument

    cases = [
        {"operation": name, "arguments": encoded(arguments, position)}
        for position, (name, arguments) in enumerate(calls)
    ]
    (folder / "cases.json").write_text(json.dumps(cases))
    np.savez(folder / "inputs.npz", **inputs)


def _read_outcomes(
    folder: Path, calls: Sequence[tuple[str, Arguments]], lines: list[str]
) -> list[Result | Failure]:
    def outcome(position: int, arguments: Arguments, report: dict[str, Any]) -> Result | Failure:
        if "error" in report:
            return Failure(report["error"], report["message"])
        match arguments:
            case (File(read=read), *_) if read:
                try:
                    values = read(_path_of_file(folder, position))
                except Exception as error:
                    return Failure("Unreadable", f"NumPy cannot read the file: {error!r}")
                return Result(from_numpy(values.dtype).name, values)
        return Result(report["dtype"], results[str(position)], tuple(report["strides"]))

    with np.load(folder / "results.npz") as results:
        return [
            outcome(position, arguments, json.loads(line))
            for position, ((_, arguments), line) in enumerate(zip(calls, lines, strict=True))
        ]


def _path_of_file(folder: Path, position: int) -> Path:
    return folder / f"file-{position}"
