"""Reductions that pass over NaN."""

from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy
from numpy.typing import DTypeLike

from . import _core, _reductions
from ._base import ArrayLike, Axes, operand
from ._core import ndarray
from ._reductions import converted, replaced

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def _filled(a: ArrayLike, value: float) -> ndarray:
    """`a` with `value` in place of each NaN."""
    x = operand(a)
    return replaced(x, x == x, value) if x.dtype.kind in "fc" else x


def _present(a: ndarray, where: ArrayLike) -> ArrayLike:
    """`where`, less the places of NaN."""
    if a.dtype.kind not in "fc":
        return where
    return a == a if where is True else (a == a) & where


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """`sum`, with NaN counted as zero."""
    return _reductions.sum(_filled(a, 0), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """`prod`, with NaN counted as one."""
    return _reductions.prod(_filled(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> ndarray:
    """`cumsum`, with NaN counted as zero."""
    return _reductions.cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> ndarray:
    """`cumprod`, with NaN counted as one."""
    return _reductions.cumprod(_filled(a, 1), axis, dtype, out)


def _extreme(
    loser: float, a: ndarray, axis: Axes, out: Any, keep: bool, initial: ArrayLike, where: ArrayLike
) -> ndarray:
    """`loser` is the infinity that every other value beats."""
    reduce = _reductions.min if loser > 0 else _reductions.max
    if a.dtype.kind not in "fc":
        return reduce(a, axis, out, keep, initial, where)
    if initial is not None and initial == initial:
        return reduce(_filled(a, loser), axis, out, keep, initial, where)
    result = reduce(_filled(a, loser), axis, None, keep, None if initial is None else loser, where)
    has_number = _reductions.any(_present(a, where), axis, None, keep)
    return converted(replaced(result, has_number, numpy.nan), None, out)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least value that is not NaN, or NaN if there is no other."""
    return _extreme(numpy.inf, operand(a), axis, out, keepdims, initial, where)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest value that is not NaN, or NaN if there is no other."""
    return _extreme(-numpy.inf, operand(a), axis, out, keepdims, initial, where)


def _position(
    find: Callable[..., ndarray], loser: float, a: ndarray, axis: Any, out: Any, keepdims: bool
) -> ndarray:
    can_fail = a.dtype.kind in "fc" and a.size > 0 and not _core.is_recording()
    if can_fail and _reductions.any(_reductions.all(a != a, axis)):
        raise ValueError("All-NaN slice encountered")
    return find(_filled(a, loser), axis, out, keepdims=keepdims)


def nanargmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the least value that is not NaN first occurs. There must be one."""
    return _position(_reductions.argmin, numpy.inf, operand(a), axis, out, keepdims)


def nanargmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None, *, keepdims: bool = False
) -> ndarray:
    """Where the greatest value that is not NaN first occurs. There must be one."""
    return _position(_reductions.argmax, -numpy.inf, operand(a), axis, out, keepdims)


def _check_inexact(a: ndarray, dtype: DTypeLike | None) -> None:
    if dtype is not None and a.dtype.kind in "fc" and numpy.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean of the values that are not NaN."""
    a = operand(a)
    _check_inexact(a, dtype)
    return _reductions.mean(a, axis, dtype, out, keepdims, where=_present(a, where))


def nanvar(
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
    """The variance of the values that are not NaN, or NaN unless they are more than `ddof`."""
    a, ddof = operand(a), _reductions.lost_degrees(ddof, correction)
    _check_inexact(a, dtype)
    present = _present(a, where)
    result = _reductions.var(a, axis, dtype, None, ddof, keepdims, where=present, mean=mean)
    if a.dtype.kind in "fc":
        count = _reductions.count_nonzero(present, axis, keepdims=keepdims)
        result = replaced(result, count > ddof, numpy.nan)
    return converted(result, None, out)


def nanstd(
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
    """The square root of `nanvar`."""
    ddof = _reductions.lost_degrees(ddof, correction)
    variance = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean)
    return converted(_core.ELEMENTWISE["sqrt"](variance), variance.dtype, out)
