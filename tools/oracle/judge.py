"""Compares what the library did with what was expected."""

import re

import numpy as np

from .dtypes import Values, widened
from .model import Expected, Refusal
from .runner import Failure, Result

# An `Error`'s text starts with the operation's name, unlike that of any other panic.
ERROR_TEXT = re.compile(r"[a-z_]+: ")


def verdict(expected: Expected | Refusal, actual: Result | Failure, panics: bool) -> str | None:
    """What is wrong, if anything. With `panics`, the operation refuses by panicking."""
    if isinstance(actual, Failure):
        found = f"{actual.variant} ({actual.message})"
        if isinstance(expected, Expected):
            return f"expected {expected.dtype} {list(expected.values.shape)}, got {found}"
        if panics and actual.variant == "Panic" and ERROR_TEXT.match(actual.message):
            return None
        if actual.variant in expected.variants:
            return None
    else:
        found = f"{actual.dtype} {list(actual.values.shape)}"
        if isinstance(expected, Expected):
            wanted = f"{expected.dtype} {list(expected.values.shape)}"
            if found != wanted:
                return f"expected {wanted}, got {found}"
            with np.errstate(all="ignore"):
                return _wrong_values(expected, actual.values) or _wrong_strides(expected, actual)
    return f"expected {' or '.join(expected.variants)} ({expected}), got {found}"


def _wrong_values(expected: Expected, actual: Values) -> str | None:
    is_wrong = ~_agreement(expected, actual)
    if not is_wrong.any():
        return None
    at = tuple(map(int, np.argwhere(is_wrong)[0]))

    def element(values: Values) -> str:
        return str(np.broadcast_to(values, actual.shape)[at])

    text = f"{is_wrong.sum()} of {actual.size} differ; at {list(at)}"
    if expected.inputs and np.broadcast(*expected.inputs).shape == actual.shape:
        text += f", of {' and '.join(map(element, expected.inputs))}"
    text += f", expected {element(expected.values)}"
    if expected.tolerance is not None:
        text += f" within {np.broadcast_to(expected.tolerance, actual.shape)[at]:.2g}"
    return f"{text}, got {element(actual)}"


def _agreement(expected: Expected, actual: Values) -> Values:
    if expected.dtype.is_exact:
        return np.asarray(actual == expected.values)
    agrees = _parts_agree(expected, expected.values.real, actual.real)
    if np.iscomplexobj(actual):
        agrees &= _parts_agree(expected, expected.values.imag, actual.imag)
        if expected.excused:
            agrees |= expected.excused(actual)
    return np.asarray(agrees)


def _parts_agree(expected: Expected, wanted: Values, actual: Values) -> Values:
    both_nan = np.isnan(wanted) & np.isnan(actual)
    if expected.tolerance is None:
        return both_nan | ((wanted == actual) & (np.signbit(wanted) == np.signbit(actual)))
    # An overflow counts as the first number beyond the dtype's range, so it too can be near.
    beyond = np.ldexp(np.longdouble(1), np.finfo(actual.dtype).maxexp)
    error = np.abs(np.clip(wanted, -beyond, beyond) - np.clip(widened(actual), -beyond, beyond))
    is_near = (error <= expected.tolerance) & (np.isfinite(wanted) | np.isinf(expected.tolerance))
    return both_nan | (wanted == actual) | is_near


def _wrong_strides(expected: Expected, actual: Result) -> str | None:
    if expected.strides is None or actual.values.size == 0:
        return None
    axes = zip(actual.values.shape, expected.strides, actual.strides, strict=True)
    if all(length < 2 or wanted == stride for length, wanted, stride in axes):
        return None
    return f"expected strides {list(expected.strides)}, got {list(actual.strides)}"
