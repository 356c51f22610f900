"""Medians, quantiles and percentiles."""

import math
from typing import Any

import numpy

from . import _core
from ._base import ArrayLike, Axes, axes_of, cast, operand, to_host, unsupported
from ._core import ndarray
from ._operands import to_end
from ._reductions import converted, inexact, replaced

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

_floor, _ceil, _rint, _minimum, _maximum = (
    _core.ELEMENTWISE[name] for name in ("floor", "ceil", "rint", "minimum", "maximum")
)

# Hyndman and Fan's α and β, for their definitions that interpolate.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
# The methods whose result is one of the values.
_DISCRETE = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _rank(method: str, n: ndarray, q: ndarray) -> ndarray:
    """Where the quantile lies among `n` sorted values, counted from 0. It may be past an end."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    match method:
        case "linear":
            return (n - 1) * q
        case "lower":
            return _floor((n - 1) * q)
        case "higher":
            return _ceil((n - 1) * q)
        case "nearest":
            return _rint((n - 1) * q)
        case "midpoint":
            return (_floor((n - 1) * q) + _ceil((n - 1) * q)) / 2
        case "inverted_cdf":
            return _ceil(n * q) - 1
        case "averaged_inverted_cdf":
            return (_ceil(n * q) - 1 + _floor(n * q)) / 2
        case "closest_observation":
            return _rint(n * q) - 1
    raise ValueError(f"{method!r} is not a valid method")


def _by_sorting(
    a: ndarray, fractions: list[float], axes: tuple[int, ...], method: str, skips_nan: bool
) -> ndarray:
    """A matrix with a row for each fraction, and a column for each line of `a`."""
    length = math.prod(a.shape[axis] for axis in axes)
    lines = _core.sort(_core.reshape(to_end(a, axes), (a.size // length, length)), 1)
    count = _core.count_nonzero(lines == lines, (1,), True)
    rank = _rank(method, count, _core.array(fractions, numpy.float64, a.device))
    rank = _maximum(_minimum(rank, count - 1), 0)
    result = _core.take_along_axis(lines, cast(_floor(rank), numpy.int64), 1)
    if method not in _DISCRETE:
        above = _core.take_along_axis(lines, cast(_ceil(rank), numpy.int64), 1)
        below, above = (cast(it, inexact(a.dtype)) for it in (result, above))
        part, step = cast(rank % 1, below.dtype), above - below
        between = _core.select(part < 0.5, below + step * part, above - step * (1 - part))
        result = _core.select(above == below, below, between)
    if a.dtype.kind == "f" and not skips_nan:
        result = replaced(result, count == length, numpy.nan)
    return result.T


def _quantiles(
    a: ndarray, q: Any, axis: Axes, out: Any, method: str, keepdims: bool, skips_nan: bool
) -> ndarray:
    """`q` is on the host."""
    if a.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")
    is_weak, q = type(q) in (int, float), numpy.asarray(q)
    if not ((q >= 0) & (q <= 1)).all():
        raise ValueError("Quantiles must be in the range [0, 1], and percentiles in [0, 100]")
    if method == "linear" and q.dtype.kind != "f":
        method = "lower"
    if method not in _DISCRETE and not is_weak and a.dtype.kind == "f":
        a = cast(a, numpy.promote_types(a.dtype, q.dtype))
    axes, fractions = axes_of(axis, a.ndim), q.astype(float).ravel().tolist()
    if a.size == 0 or (method == "linear" and not (skips_nan and a.dtype.kind == "f")):
        result = _core.quantiles(a, fractions, axes, False)
    else:
        result = _by_sorting(a, fractions, axes, method, skips_nan)
    kept = [1 if it in axes else n for it, n in enumerate(a.shape) if keepdims or it not in axes]
    return converted(_core.reshape(result, (*q.shape, *kept)), None, out)


def _from_percent(q: ArrayLike) -> Any:
    return q / 100 if type(q) in (int, float) else numpy.true_divide(to_host(q), 100)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The value below which a fraction `q` of the values lie. The axes of `q` come first."""
    return _quantiles(operand(a), to_host(q), axis, out, method, keepdims, False)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The `quantile` of the values that are not NaN."""
    return _quantiles(operand(a), to_host(q), axis, out, method, keepdims, True)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """`quantile`, with `q` from 0 to 100."""
    return _quantiles(operand(a), _from_percent(q), axis, out, method, keepdims, False)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """`nanquantile`, with `q` from 0 to 100."""
    return _quantiles(operand(a), _from_percent(q), axis, out, method, keepdims, True)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The middle value, or the mean of the middle two."""
    a = operand(a)
    return converted(_core.median(a, axes_of(axis, a.ndim), bool(keepdims)), None, out)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The `median` of the values that are not NaN."""
    a = operand(a)
    if a.dtype.kind == "c":
        unsupported("nanmedian of complex numbers")
    return _quantiles(a, 0.5, axis, out, "linear", keepdims, True)
