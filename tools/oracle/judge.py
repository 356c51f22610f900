"""Compares what the package did with what was expected."""

from collections.abc import Callable

import numpy as np

from .dtypes import Values, is_exact, widened
from .model import Expected
from .operation import Refusal


def verdict(expected: list[Expected] | Refusal, call: Callable[[], Values]) -> str | None:
    """What is wrong, if anything. An error may come from the call, or from reading its results."""
    try:
        found = call()
        results = found if isinstance(found, tuple) else (found,)
        values = [np.asarray(result) for result in results]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic is no `Exception`.
        if not isinstance(expected, Refusal):
            return f"expected a result, got {error!r}"
        is_alike = isinstance(error, expected.errors)
        return None if is_alike else f"expected {expected.reason}, got {error!r}"
    if isinstance(expected, Refusal):
        return f"expected {expected.reason}, got a result"
    wanted = ", ".join(f"{it.dtype} {list(np.shape(it.values))}" for it in expected)
    got = ", ".join(f"{it.dtype} {list(it.shape)}" for it in values)
    if got != wanted:
        return f"expected {wanted}, got {got}"
    with np.errstate(all="ignore"):
        for number, (one, result, actual) in enumerate(zip(expected, results, values, strict=True)):
            if fault := _wrong_values(one, actual) or _wrong_strides(one, result):
                return f"in result {number}, {fault}" if len(results) > 1 else fault
    return None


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
    if is_exact(expected.dtype):
        agrees = actual == expected.values
    else:
        agrees = _parts_agree(expected, expected.values.real, actual.real)
    if np.iscomplexobj(actual):
        agrees &= _parts_agree(expected, expected.values.imag, actual.imag)
    return np.asarray(agrees | expected.excused(actual) if expected.excused else agrees)


def _parts_agree(expected: Expected, wanted: Values, actual: Values) -> Values:
    both_nan = np.isnan(wanted) & np.isnan(actual)
    if expected.tolerance is None:
        return both_nan | ((wanted == actual) & (np.signbit(wanted) == np.signbit(actual)))
    # An overflow counts as the first number beyond the dtype's range, so it too can be near.
    beyond = np.ldexp(np.longdouble(1), np.finfo(actual.dtype).maxexp)
    error = np.abs(np.clip(wanted, -beyond, beyond) - np.clip(widened(actual), -beyond, beyond))
    is_near = (error <= expected.tolerance) & (np.isfinite(wanted) | np.isinf(expected.tolerance))
    return both_nan | (wanted == actual) | is_near


def _wrong_strides(expected: Expected, actual: Values) -> str | None:
    if expected.strides is None or actual.size == 0:
        return None
    axes = zip(actual.shape, expected.strides, actual.strides, strict=True)
    if all(length < 2 or wanted == stride for length, wanted, stride in axes):
        return None
    return f"expected strides {list(expected.strides)}, got {list(actual.strides)}"
