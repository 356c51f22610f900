"""Sorting, and searching what is sorted. Every sort is stable, and puts NaN last."""

import math
import operator
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._base import (
    WEAK,
    ArrayLike,
    ShapeLike,
    axis_of,
    method,
    operand,
    promoted,
    to_host,
    unsupported,
)
from ._core import ndarray
from ._indexing import take
from ._joining import flat_unless
from ._manipulation import flip
from ._operands import beside

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "sort_complex",
]

# A shorter vector is partitioned by a sort. A longer one is first sampled at about so many places.
_LONG, _SAMPLE = 1 << 16, 1 << 13


def _check(kind: str | None, order: None) -> None:
    if kind is not None and kind[:1].lower() not in ("q", "h", "m", "s"):
        raise ValueError(f"sort kind must be one of 'quick', 'heap', or 'stable' (got {kind!r})")
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """A copy that is sorted along an axis, or flattened and sorted if `axis` is None."""
    _check(kind, order)
    a, axis = flat_unless(a, None) if axis is None else (operand(a), axis)
    if descending:
        return _core.array(flip(_core.sort(flip(a, axis), axis_of(axis, a.ndim)), axis))
    return _core.sort(a, axis_of(axis, a.ndim))


@method
def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """The positions from which `sort` takes its values."""
    _check(kind, order)
    a, axis = flat_unless(a, axis)
    if descending:
        last: int = a.shape[axis] - 1
        return last - flip(_core.argsort(flip(a, axis), axis), axis)
    return _core.argsort(a, axis)


def sort_complex(a: ArrayLike) -> ndarray:
    """Complex numbers, sorted by their real parts and then by their imaginary ones."""
    a = operand(a)
    is_narrow = a.dtype == numpy.complex64 or (a.dtype.kind in "iu" and a.dtype.itemsize <= 2)
    return _core.array(sort(a), numpy.complex64 if is_narrow else numpy.complex128)


def lexsort(keys: Any, axis: SupportsIndex = -1) -> ndarray:
    """The positions that sort by the last key, then ties by the one before it, and so on."""
    if len(keys) == 0:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    first, *rest = map(operand, keys)
    if first.ndim == 0:
        return beside(0, first)[()]
    order = argsort(first, axis)
    for key in rest:
        if key.shape != first.shape:
            raise ValueError("all keys need to be the same shape")
        each = axis_of(axis, key.ndim)
        order = _core.take_along_axis(
            order, _core.argsort(_core.take_along_axis(key, order, each), each), each
        )
    return order


def _checked_ranks(a: ndarray, kth: Any, axis: SupportsIndex | None, kind: str) -> list[int]:
    if kind != "introselect":
        raise ValueError(f"select kind must be 'introselect' (got {kind!r})")
    length = a.size if axis is None else a.shape[axis_of(axis, a.ndim)]
    ranks = [kth] if type(kth) is int else list(map(operator.index, numpy.ravel(to_host(kth))))
    for rank in ranks:
        if a.size and not -length <= rank < length:
            raise ValueError(f"kth(={rank}) out of bounds ({length})")
    return [rank + length * (rank < 0) for rank in ranks]


def _around(a: ndarray, ranks: list[int]) -> list[ndarray] | None:
    """The positions of a long vector's values that are below, near and above these ranks.

    Only those that are near need a sort. A sample says which they are. If it errs, this is `None`.
    """
    if (
        a.ndim != 1
        or a.size < _LONG
        or a.dtype.kind not in "iuf"
        or not ranks
        or _core.is_recording()
    ):
        return None
    step = a.size // _SAMPLE
    sample = _core.sort(_core.detach(a)[::step], 0)
    # Three times the greatest standard deviation of a rank in the sample.
    margin = 3 * math.isqrt(_SAMPLE) // 2
    first, last = min(ranks) // step - margin, max(ranks) // step + margin
    none = _core.zeros(a.shape, bool, a.device)
    is_below = a < sample[first] if first > 0 else none
    # NaN is sorted last.
    is_above = ~(a <= sample[last]) & ~is_below if last < len(sample) - 1 else none
    _core.eval((is_below, is_above))
    below, near, above = map(_core.nonzero, (is_below, ~(is_below | is_above), is_above))
    is_right = len(below) <= min(ranks) and max(ranks) < len(below) + len(near)
    return [below, near, above] if is_right else None


def partition(
    a: ArrayLike,
    kth: ShapeLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """A copy with nothing greater before position `kth`, and nothing less after."""
    a = operand(a)
    _check(None, order)
    if thirds := _around(a, _checked_ranks(a, kth, axis, kind)):
        below, near, above = (_core.gather(a, positions, 0) for positions in thirds)
        return _core.concat((below, _core.sort(near, 0), above), 0)
    return sort(a, axis)


@method
def argpartition(
    a: ArrayLike,
    kth: ShapeLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """The positions from which `partition` takes its values."""
    a = operand(a)
    _check(None, order)
    if thirds := _around(a, _checked_ranks(a, kth, axis, kind)):
        below, near, above = thirds
        return _core.concat((below, near[_core.argsort(a[near], 0)], above), 0)
    return argsort(a, axis)


@method
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> ndarray:
    """Where each of `v` belongs in a sorted vector: to the left or the right of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    # Unlike in arithmetic, a Python number keeps its own precision.
    table, values = promoted(a, numpy.asarray(v) if type(v) in WEAK else v)
    if table.dtype.kind == "c":
        unsupported("searchsorted for complex numbers")
    if sorter is not None:
        sorter = beside(sorter, table)
        if sorter.shape != table.shape:
            raise ValueError("sorter.size must equal a.size")
        table = take(table, sorter)
    return _core.searchsorted(table, beside(values, table), side == "right")


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """The number of the bin that holds each element. The edges are read, for their direction."""
    x = operand(x)
    if x.dtype.kind == "c":
        raise TypeError("x may not be complex")
    edges = numpy.asarray(to_host(bins))
    # It raises unless they run one way.
    numpy.digitize([], edges)
    side = "left" if right else "right"
    if edges.size and edges[0] > edges[-1]:
        return edges.size - searchsorted(beside(edges[::-1], x), x, side)
    return searchsorted(beside(bins, x), x, side)
