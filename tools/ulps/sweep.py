"""Runs one function in one dtype on both devices, and finds its worst errors."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from oracle.dtypes import DType, Values, digits, rounded

from arrayfuse import _core

from .exact import errors, true_values
from .functions import Function
from .samples import Sampler, both_signs

DEVICES = ("cpu", "cuda")
# How many of a device's worst arguments the second pass searches around.
LEADS = 200

# A call's operands: arrays of one length, of which one may be a scalar instead.
Call = tuple[Values, ...]


@dataclass(frozen=True)
class Worst:
    ulps: float
    arguments: tuple[float, ...]
    got: float
    true: float


@dataclass(frozen=True)
class Finding:
    label: str
    dtype: DType
    bound: float
    samples: int
    # By device.
    worst: dict[str, Worst]


@dataclass(frozen=True)
class Trial:
    """Each array has a column for each sample, and `got` and `ulps` have a row for each device."""

    arguments: Values
    true: Values
    got: Values
    ulps: Values


def sweep(function: Function, dtype: DType, count: int, seed: int) -> list[Finding]:
    s = Sampler(dtype, np.random.default_rng([seed, zlib.crc32(function.name.encode())]))
    count = int(count * function.share)

    def tried(calls: Sequence[Call]) -> Trial:
        return trial(function, s, calls)

    def found(label: str, *trials: Trial) -> Finding:
        worst = {
            device: max((worst_of(it, row) for it in trials), key=lambda worst: worst.ulps)
            for row, device in enumerate(DEVICES)
        }
        samples = sum(it.true.size for it in trials)
        return Finding(label, dtype, function.bound(dtype), samples, worst)

    if not function.scalars and digits(dtype) < 16:
        return [found(function.name, tried([(s.every(),)]))]

    first = tried([pairs(function, s, count) if function.scalars else singles(function, s, count)])
    leads = first.arguments[:, np.argsort(first.ulps)[:, -LEADS:].ravel()]
    second = tried([tuple(s.around(operand, count // 2) for operand in leads)])
    findings = [found(function.name, first, second)]
    if function.scalars:
        findings.append(found(f"{function.name}, scalar", tried(with_scalars(function, s, count))))
    return findings


def spread(function: Function, s: Sampler, count: int) -> Values:
    """Over the whole range, and densest where the function does most."""
    part, landmarks = count // 6, both_signs(np.array(function.landmarks or [1], float))
    reaches = np.minimum([1, 2, 4, 16, 128, function.reach], function.reach)
    return np.concatenate(
        [
            s.special(),
            s.anywhere(part),
            s.moderate(part),
            *(s.uniform(-reach, reach, part // 2) for reach in reaches),
            s.around(landmarks, part),
            s.beside(landmarks, 4),
        ]
    )


def singles(function: Function, s: Sampler, count: int) -> Call:
    edges = both_signs(s.beside(np.ldexp(1.0, s.exponents), 1))
    hard = function.hard(s, count // 3) if function.hard else []
    return (np.concatenate([spread(function, s, count), edges, hard]),)


def pairs(function: Function, s: Sampler, count: int) -> Call:
    assert function.hard
    part = count // 8
    first, ordinary = s.anywhere(part), s.moderate(part)
    special = np.resize(s.special(), part)
    parts: list[Values] = [
        np.reshape(np.meshgrid(s.special(), s.special()), (2, -1)),
        [special, ordinary],
        [ordinary, special],
        [first, s.anywhere(part)],
        [first, first * ordinary],
        [s.uniform(-8, 8, part), s.uniform(-8, 8, part)],
        function.hard(s, 4 * part),
    ]
    return tuple(np.concatenate(parts, axis=1))


def with_scalars(function: Function, s: Sampler, count: int) -> list[Call]:
    each = count // (2 * len(function.scalars))
    return [
        (spread(function, s, each), scalar)[::order]
        for scalar in function.scalars
        for order in (1, -1)
    ]


def trial(function: Function, s: Sampler, calls: Sequence[Call]) -> Trial:
    columns = [np.broadcast_arrays(*map(s.rounded, call)) for call in calls]
    arguments = np.concatenate(columns, axis=1)
    true = true_values(function.formula, arguments)
    got = np.array([results(device, function.name, s.dtype, calls) for device in DEVICES])
    special = ((arguments == 0) | ~np.isfinite(arguments)).any(axis=0)
    special |= function.fixed(arguments[0])
    scale = function.scale(s.dtype, arguments[0])
    return Trial(arguments, true, got, errors(s.dtype, got, true, scale, special))


def results(device: str, name: str, dtype: DType, calls: Sequence[Call]) -> Values:
    """Each function is called by the library's own name for it, and a scalar is a constant."""
    values = []
    for call in calls:
        operands = [_core.array(rounded(dtype, operand), None, device) for operand in call]
        result = (_core.unary if len(call) == 1 else _core.binary)(name, *operands)
        if result.dtype != dtype or result.device != _core.Device(device):
            raise RuntimeError(f"{name} of {dtype} on {device} gave {result!r}")
        values.append(np.asarray(result).astype(float))
    return np.concatenate(values)


def worst_of(trial: Trial, row: int) -> Worst:
    at = trial.ulps[row].argmax()
    arguments = tuple(trial.arguments[:, at].tolist())
    return Worst(float(trial.ulps[row, at]), arguments, trial.got[row, at], float(trial.true[at]))
