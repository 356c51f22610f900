"""Reductions and running totals."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import ArrayLike, Axes, axes_of, axis_of, cast, deliver, method, operand
from ._core import Array, ndarray

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]

Fold = Callable[[ndarray, Sequence[int], bool], ndarray]
Scan = Callable[[ndarray, int], ndarray]

_ALL_AXES = [tuple(range(ndim)) for ndim in range(9)]


def reduced_axes(a: ndarray, axis: Axes) -> tuple[int, ...]:
    """As in NumPy, an array with no axes may be reduced along axis 0 or -1."""
    if axis is None:
        return _ALL_AXES[a.ndim]
    if type(axis) is int:
        return (axis_of(axis, a.ndim),) if a.ndim or axis not in (0, -1) else ()
    return axes_of(axis, a.ndim)


def converted(result: ndarray, dtype: DTypeLike | None, out: Any = None) -> ndarray:
    """A reduction's result in `dtype`. It goes into an `out` of any dtype."""
    return deliver(cast(result, dtype), out, "unsafe")


def replaced(a: ndarray, keep: ArrayLike, value: ArrayLike) -> ndarray:
    """`a` where `keep` is true, and elsewhere `value` in the dtype of `a`."""
    return _core.select(keep, a, _core.array(value, a.dtype, a.device))


def _mask(a: ndarray, where: ArrayLike) -> ndarray:
    if isinstance(where, Array | numpy.ndarray) and where.dtype != bool:
        raise TypeError(f"where must be boolean, not {where.dtype}")
    return _core.broadcast_to(_core.array(where, bool, a.device), a.shape)


def _count(a: ndarray, axes: tuple[int, ...], keepdims: bool, where: ArrayLike) -> Any:
    """How many values go into each result."""
    if where is True:
        return math.prod(a.shape[axis] for axis in axes)
    return _core.count_nonzero(_mask(a, where), axes, keepdims)


def _accumulated(a: ndarray, dtype: DTypeLike | None, out: Any) -> tuple[ndarray, DTypeLike | None]:
    """The terms of a sum or a product, and its dtype if that is not the library's."""
    if dtype is None:
        if out is None:
            return a, numpy.uint64 if a.dtype.kind == "u" else None
        dtype = numpy.promote_types(a.dtype, out.dtype)
    return cast(a, dtype), dtype


def _total(
    fold: Fold,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Any,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> ndarray:
    a, dtype = _accumulated(operand(a), dtype, out)
    if where is not True:
        a = replaced(a, _mask(a, where), fold is _core.prod)
    result = fold(a, reduced_axes(a, axis), bool(keepdims))
    if initial is not None:
        result = cast(result, dtype)
        start = _core.array(initial, result.dtype, a.device)
        result = result * start if fold is _core.prod else result + start
    return result if dtype is None else converted(result, dtype, out)


@method
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum over some axes. Integers are added in 64 bits."""
    return _total(_core.sum, a, axis, dtype, out, keepdims, initial, where)


@method
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product over some axes. Integers are multiplied in 64 bits."""
    return _total(_core.prod, a, axis, dtype, out, keepdims, initial, where)


def _extreme(
    fold: Fold, a: ndarray, axis: Axes, out: Any, keep: bool, initial: ArrayLike, where: ArrayLike
) -> ndarray:
    axes = reduced_axes(a, axis)
    if initial is None:
        if where is not True:
            raise ValueError("a minimum or a maximum with `where` needs `initial`")
        result = fold(a, axes, bool(keep))
        return result if out is None else converted(result, None, out)
    start = _core.array(initial, a.dtype, a.device)
    if a.size == 0:
        result = _core.array(_core.broadcast_to(start, _core.any(a, axes, bool(keep)).shape))
    else:
        values = a if where is True else _core.select(_mask(a, where), a, start)
        pick = _core.ELEMENTWISE["minimum" if fold is _core.min else "maximum"]
        result = pick(start, fold(values, axes, bool(keep)))
    return converted(result, None, out)


@method
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least value over some axes, or NaN if there is one."""
    return _extreme(_core.min, operand(a), axis, out, keepdims, initial, where)


@method
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest value over some axes, or NaN if there is one."""
    return _extreme(_core.max, operand(a), axis, out, keepdims, initial, where)


amin = min
amax = max


def ptp(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> ndarray:
    """The greatest value less the least."""
    a = operand(a)
    return deliver(max(a, axis, None, keepdims) - min(a, axis, None, keepdims), out)


def _truth(fold: Fold, a: ndarray, axis: Axes, out: Any, keep: bool, where: ArrayLike) -> ndarray:
    if where is not True:
        a = replaced(a, _mask(a, where), fold is _core.all)
    result = fold(a, reduced_axes(a, axis), bool(keep))
    return result if out is None else converted(result, None, out)


@method
def all(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether no value is zero."""
    return _truth(_core.all, operand(a), axis, out, keepdims, where)


@method
def any(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether some value is not zero."""
    return _truth(_core.any, operand(a), axis, out, keepdims, where)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """How many values are not zero."""
    return _truth(_core.count_nonzero, operand(a), axis, None, keepdims, True)


def _position(fold: Fold, a: ndarray, axis: SupportsIndex | None, out: Any, keep: bool) -> ndarray:
    axes = reduced_axes(a, None if axis is None else operator.index(axis))
    result = fold(a, axes, bool(keep))
    return result if out is None else deliver(result, out)


@method
def argmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the least value first occurs, along an axis or in the flattened array."""
    return _position(_core.argmin, operand(a), axis, out, keepdims)


@method
def argmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the greatest value first occurs, along an axis or in the flattened array."""
    return _position(_core.argmax, operand(a), axis, out, keepdims)


def inexact(dtype: numpy.dtype[Any]) -> numpy.dtype[Any]:
    """`dtype` if it is floating or complex, and otherwise float64."""
    return dtype if dtype.kind in "fc" else numpy.dtype(numpy.float64)


def _widened(a: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    """`a` in `dtype`, except that halves are added up in single precision."""
    return cast(a, numpy.float32 if dtype == numpy.float16 else dtype)


@method
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean over some axes. Integers give float64."""
    a, keepdims = operand(a), bool(keepdims)
    axes = _ALL_AXES[a.ndim] if axis is None else axes_of(axis, a.ndim)
    if dtype is None and where is True:
        result = _core.mean(a, axes, keepdims)
        return result if out is None else converted(result, None, out)
    dtype = inexact(a.dtype) if dtype is None else numpy.dtype(dtype)
    wide = _widened(a, dtype)
    total = sum(wide, axes, wide.dtype, None, keepdims, None, where)
    return converted(total / _count(a, axes, keepdims, where), dtype, out)


def squared_magnitude(a: ndarray) -> ndarray:
    return a.real * a.real + a.imag * a.imag if a.dtype.kind == "c" else a * a


def lost_degrees(ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return ddof if correction is None else correction


def _spread(
    is_root: bool,
    a: ndarray,
    axis: Axes,
    dtype: DTypeLike | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    centre: ArrayLike,
) -> ndarray:
    """The variance, or its root."""
    axes, keepdims = axes_of(axis, a.ndim), bool(keepdims)
    count = _count(a, axes, keepdims, where)
    is_plain = where is True and centre is None and (dtype is None or dtype == inexact(a.dtype))
    if is_plain and type(ddof) in (int, float) and 0 <= ddof < count and ddof == int(ddof):
        return (_core.deviation if is_root else _core.var)(a, axes, keepdims, int(ddof))
    wide = _widened(a, numpy.promote_types(inexact(a.dtype), a.dtype if dtype is None else dtype))
    if centre is None:
        centre = mean(wide, axes, dtype, None, True, where=where)
    squares = squared_magnitude(wide - centre)
    total = sum(squares, axes, dtype, None, keepdims, None, where)
    degrees = count - ddof
    result = total / abs(degrees * (degrees > 0))
    if dtype is None:
        dtype = a.dtype if a.dtype == numpy.float16 else squares.dtype
    result = cast(result, dtype)
    return cast(_core.ELEMENTWISE["sqrt"](result), dtype) if is_root else result


@method
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> ndarray:
    """The sum of the squared distances from the mean, divided by their number less `ddof`."""
    ddof = lost_degrees(ddof, correction)
    result = _spread(False, operand(a), axis, dtype, ddof, keepdims, where, mean)
    return converted(result, None, out)


@method
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> ndarray:
    """The square root of `var`."""
    ddof = lost_degrees(ddof, correction)
    result = _spread(True, operand(a), axis, dtype, ddof, keepdims, where, mean)
    return converted(result, None, out)


def _running(
    scan: Scan,
    a: ndarray,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: Any,
    include_initial: bool = False,
) -> ndarray:
    if a.ndim != 1 and (axis is None or a.ndim == 0):
        a = _core.reshape(a, (a.size,))
    axis = 0 if axis is None else axis_of(axis, a.ndim)
    a, dtype = _accumulated(a, dtype, out)
    result = scan(a, axis)
    if include_initial:
        fill = _core.ones if scan is _core.cumprod else _core.zeros
        first = fill((*a.shape[:axis], 1, *a.shape[axis + 1 :]), result.dtype, a.device)
        result = _core.concat([first, result], axis)
    return converted(result, dtype, out)


@method
def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> ndarray:
    """The running sum, along an axis or of the flattened array."""
    return _running(_core.cumsum, operand(a), axis, dtype, out)


@method
def cumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> ndarray:
    """The running product, along an axis or of the flattened array."""
    return _running(_core.cumprod, operand(a), axis, dtype, out)


def _with_clear_axis(x: ArrayLike, axis: SupportsIndex | None) -> ndarray:
    a = operand(x)
    if axis is None and a.ndim > 1:
        raise ValueError("an array with several axes needs `axis`")
    return a


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum along an axis, which may start with a zero."""
    return _running(_core.cumsum, _with_clear_axis(x, axis), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product along an axis, which may start with a one."""
    return _running(_core.cumprod, _with_clear_axis(x, axis), axis, dtype, out, include_initial)
