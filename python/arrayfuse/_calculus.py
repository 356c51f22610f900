"""Differences, integrals, interpolation and convolution."""

import math
from typing import Any, SupportsIndex

import numpy

from . import _core, _reductions
from ._base import ArrayLike, Axes, axes_of, axis_of, cast, operand
from ._core import ndarray
from ._operands import beside, conjugated, flat, span, together, unified
from ._reductions import inexact, replaced

__all__ = [
    "convolve",
    "correlate",
    "diff",
    "ediff1d",
    "gradient",
    "interp",
    "polyval",
    "trapezoid",
    "unwrap",
]


def _steps(a: ndarray, axis: int) -> ndarray:
    after, before = span(a, axis, 1, None), span(a, axis, None, -1)
    return after != before if a.dtype == bool else after - before


def _along(vector: ndarray, axis: int, ndim: int) -> ndarray:
    """A vector that broadcasts along `axis` of an array with `ndim` axes."""
    return vector[(..., *[None] * (ndim - 1 - axis))]


def diff(
    a: ArrayLike,
    n: int = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike = None,
    append: ArrayLike = None,
) -> ndarray:
    """The differences of neighbours along an axis, taken `n` times."""
    x = operand(a)
    if n == 0:
        return x
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    axis = axis_of(axis, x.ndim)
    if prepend is not None or append is not None:
        slab = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = unified(*(part for part in (prepend, x, append) if part is not None))
        x = _core.concat([it if it.ndim else _core.broadcast_to(it, slab) for it in parts], axis)
    for _ in range(n):
        x = _steps(x, axis)
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> ndarray:
    """The differences of neighbours in the flattened array, with some values before and after."""
    x = flat(operand(ary))
    steps = x[1:] - x[:-1]
    if to_begin is None and to_end is None:
        return steps
    parts = together(*(part for part in (to_begin, steps, to_end) if part is not None))
    if not all(numpy.can_cast(part.dtype, x.dtype, "same_kind") for part in parts):
        raise TypeError(f"to_begin and to_end must be of a kind that {x.dtype} holds")
    return _core.concat([flat(cast(part, x.dtype)) for part in parts], 0)


def _parabola_slope(f: ndarray, axis: int, left: Any, right: Any, point: int) -> ndarray:
    """The slope at point 0, 1 or 2 of each three neighbours, which are `left` and `right` apart."""
    both = left + right
    if point == 0:
        weights = -(left + both) / (left * both), both / (left * right), -left / (right * both)
    elif point == 1:
        weights = -right / (left * both), (right - left) / (left * right), left / (right * both)
    else:
        weights = right / (left * both), -both / (left * right), (right + both) / (right * both)
    first, second, third = (span(f, axis, k, k - 2 or None) * weights[k] for k in range(3))
    return operand(first + second + third)


def _derivative(f: ndarray, axis: int, spacing: ArrayLike, edge_order: int) -> ndarray:
    if f.shape[axis] <= edge_order:
        raise ValueError(f"a gradient needs at least {edge_order + 1} elements along its axis")
    dtype, slopes = inexact(f.dtype), _core.gradient(f, axis)
    if type(spacing) not in (int, float):
        spacing = beside(spacing, f)
        spacing = cast(spacing, inexact(spacing.dtype))
    if not getattr(spacing, "ndim", 0):
        if type(spacing) not in (int, float) or spacing != 1:
            slopes = cast(slopes / spacing, dtype)
        if edge_order == 1:
            return slopes
        inner, first, last = span(slopes, axis, 1, -1), (spacing, spacing), (spacing, spacing)
    else:
        if spacing.shape != (f.shape[axis],):
            raise ValueError("coordinates must be a vector with the length of their axis")
        gaps = _along(_steps(spacing, 0), axis, f.ndim)
        slopes = slopes / _along(_core.gradient(spacing, 0), axis, f.ndim)
        uneven = _parabola_slope(cast(f, dtype), axis, gaps[:-1], gaps[1:], 1)
        # Between even gaps the middle value has no weight, so a NaN there must not spread.
        inner = _core.select(_reductions.all(gaps == gaps[0]), span(slopes, axis, 1, -1), uneven)
        first, last = (gaps[:1], gaps[1:2]), (gaps[-2:-1], gaps[-1:])
    if edge_order == 1:
        start, end = span(slopes, axis, None, 1), span(slopes, axis, -1, None)
    else:
        start = _parabola_slope(cast(span(f, axis, None, 3), dtype), axis, *first, 0)
        end = _parabola_slope(cast(span(f, axis, -3, None), dtype), axis, *last, 2)
    return _core.concat([cast(part, dtype) for part in (start, inner, end)], axis)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each axis by central differences: a tuple, unless there is one axis.

    `varargs` is one spacing for all axes, or for each a spacing or a vector of coordinates.
    """
    f = operand(f)
    if f.dtype == bool:
        raise TypeError("booleans have no gradient")
    if edge_order not in (1, 2):
        raise ValueError("edge_order must be 1 or 2")
    axes, spacings = axes_of(axis, f.ndim), varargs or (1,)
    if len(spacings) != len(axes):
        if len(spacings) > 1 or operand(spacings[0]).ndim:
            raise TypeError("give one spacing, or one for each axis")
        spacings *= len(axes)
    slopes = [_derivative(f, it, h, edge_order) for it, h in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(
    y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: SupportsIndex = -1
) -> ndarray:
    """The integral along an axis by the trapezoidal rule, over points at `x` or `dx` apart."""
    y = operand(y)
    place = axis_of(axis, y.ndim)
    if x is not None:
        x = beside(x, y)
        dx = _along(diff(x), place, y.ndim) if x.ndim == 1 else diff(x, axis=axis)
    return _reductions.sum(dx * (span(y, place, 1, None) + span(y, place, None, -1)) / 2.0, axis)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: ArrayLike = None,
) -> ndarray:
    """The values at `x` of the line through the points `(xp, fp)`, where `xp` rises."""
    x, xp, fp = together(x, xp, fp)
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError("x and xp must be real")
    x, xp = cast(x, numpy.float64), cast(xp, numpy.float64)
    fp = cast(fp, numpy.promote_types(fp.dtype, numpy.float64))
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        if xp.ndim != 1 or xp.shape != fp.shape:
            raise ValueError("xp and fp must be vectors of one length")
        period = abs(period)
        order = _core.argsort(xp % period, 0)
        xp, fp = (xp % period)[order], fp[order]
        knots = _core.concat([xp[-1:] - period, xp, xp[:1] + period], 0)
        return _core.interp(x % period, knots, _core.concat([fp[-1:], fp, fp[:1]], 0))
    result = _core.interp(x, xp, fp)
    if left is not None:
        result = replaced(result, ~(x < xp[0]), left)
    return result if right is None else replaced(result, ~(x > xp[-1]), right)


def _signals(a: ArrayLike, v: ArrayLike) -> tuple[ndarray, ndarray]:
    x, y = unified(a, v)
    if x.ndim > 1 or y.ndim > 1 or x.size == 0 or y.size == 0:
        raise ValueError("the operands must be vectors that are not empty")
    return flat(x), flat(y)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """The convolution of two vectors. `mode` is "full", "same" or "valid"."""
    a, v = _signals(a, v)
    return _core.convolve(v, a, mode) if len(a) < len(v) else _core.convolve(a, v, mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """The cross-correlation of two vectors, with `v` conjugated."""
    a, v = _signals(a, v)
    if len(a) < len(v):
        return _core.array(conjugated(_core.correlate(v, a, mode))[::-1])
    return _core.correlate(a, v, mode)


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """The polynomial with coefficients `p`, the highest power first, at `x`."""
    p, x = together(p, x)
    result = _core.zeros(x.shape, x.dtype, x.device)
    for power in range(len(p)):
        result = result * x + p[power]
    return result


def unwrap(
    p: ArrayLike,
    discont: ArrayLike = None,
    axis: SupportsIndex = -1,
    *,
    period: ArrayLike = 2 * math.pi,
) -> ndarray:
    """`p` plus the whole periods that keep each step within half a period, or within `discont`."""
    p = operand(p)
    axis = axis_of(axis, p.ndim)
    steps = _steps(p, axis)
    dtype = (steps + period).dtype
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if dtype.kind not in "iu" or period % 2 == 0:
        # A step of just half a period keeps its direction.
        wrapped = replaced(wrapped, (wrapped != -half) | (steps <= 0), half)
    is_small = abs(steps) < (period / 2 if discont is None else discont)
    shifts = _reductions.cumsum(replaced(wrapped - steps, ~is_small, 0), axis)
    parts = [span(p, axis, None, 1), span(p, axis, 1, None) + shifts]
    return _core.concat([cast(part, dtype) for part in parts], axis)
