"""Arrays as sets: their distinct values, and membership."""

import math
from typing import Any, NamedTuple, SupportsIndex

import numpy

from . import _core
from ._base import ArrayLike, axis_of, cast, operand, promoted
from ._core import Array, ndarray
from ._joining import concatenate
from ._manipulation import moveaxis, ravel
from ._operands import beside
from ._sorting import lexsort

__all__ = [
    "intersect1d",
    "isin",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

# Up to this many candidates, `isin` compares with each, which fuses into one kernel.
_FEW = 8
# From this many elements on, integers may be looked up by their values.
_MANY = 1 << 14


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, in rising order.

    After them may come their first positions, each element's number among them, and their counts.
    """
    a = operand(ar)
    along = None if axis is None else axis_of(axis, a.ndim)
    items = ravel(a) if along is None else moveaxis(a, along, 0)
    count = len(items)
    if items.ndim == 1 and not (return_index or return_inverse):
        in_order = _core.sort(items, 0)
    else:
        rows = _core.reshape(items, (count, math.prod(items.shape[1:])))
        order = lexsort(rows.T[::-1]) if rows.size else _core.arange(count, numpy.int64, a.device)
        in_order = _core.gather(items, order, 0)

    is_first = _starts_run(in_order, equal_nan)
    starts = _core.nonzero(is_first)
    results = [moveaxis(_core.gather(in_order, starts, 0), 0, along or 0)]
    if return_index:
        results.append(_core.gather(order, starts, 0))
    if return_inverse:
        inverse = _core.zeros((count,), numpy.int64, a.device)
        inverse[order] = _core.cumsum(is_first, 0) - 1
        results.append(_core.reshape(inverse, a.shape) if along is None else inverse)
    if return_counts:
        results.append(_core.concat([starts, beside([count], a)], 0)[1:] - starts)
    return results[0] if len(results) == 1 else tuple(results)


def _starts_run(items: ndarray, equal_nan: bool) -> ndarray:
    """Whether each of some sorted items differs from the one before it."""
    earlier = _core.roll(items, 1, 0)
    differs = items != earlier
    if items.ndim > 1:
        differs = _core.any(differs, range(1, items.ndim), False)
    elif equal_nan and items.dtype.kind in "fc":
        differs = differs & (earlier == earlier)
    return differs | (_core.arange(len(items), numpy.int64, items.device) == 0)


def unique_values(x: ArrayLike, /) -> ndarray:
    """The distinct elements. No NaN equals another."""
    return operand(unique(x, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct elements, and the positions among them that give the array back."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct elements, with all that `unique` can say of them."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def _short_span(integers: ndarray, most: int) -> range | None:
    """The range of some integers, if it has at most so many values and is worth a read to find."""
    if most < _MANY or _core.is_recording():
        return None
    least, greatest = int(integers.min()), int(integers.max())
    return range(least, greatest + 1) if greatest - least < most else None


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    """Whether each element equals any of `test_elements`."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"Invalid kind: {kind!r}. Please use None, 'sort' or 'table'.")
    if isinstance(test_elements, Array):
        element = beside(element, test_elements)  # type: ignore[arg-type]
    x = operand(element)
    table = ravel(beside(test_elements, x))
    if x.dtype.kind + table.dtype.kind in ("iu", "ui"):
        # Their common dtype may be a float. What the elements' dtype cannot hold matches none.
        limits = numpy.iinfo(x.dtype)
        table = cast(table[(table >= int(limits.min)) & (table <= int(limits.max))], x.dtype)
    x, table = promoted(x, table)
    if table.size <= _FEW:
        found = _core.zeros(x.shape, bool, x.device)
        for each in range(table.size):
            found = found | (x == table[each])
    elif x.dtype.kind == "c":
        ranks = unique_inverse(concatenate((x, table), None)).inverse_indices
        found = _core.reshape(isin(ranks[: x.size], ranks[x.size :]), x.shape)
    elif x.dtype.kind == "i" and (span := _short_span(table, x.size)):
        # The flags have a place for each value of the span, and one for all the others.
        flags = _core.zeros((len(span) + 1,), bool, x.device)
        flags[cast(table, numpy.int64) - span.start] = True
        is_inside = (x >= span[0]) & (x <= span[-1])
        found = flags[_core.select(is_inside, cast(x, numpy.int64) - span.start, len(span))]
    else:
        table = _core.sort(table, 0)
        found = _core.gather(table, _core.searchsorted(table[:-1], x, False), 0) == x
    return _core.array(~found if invert else found)


def _as_set(a: ArrayLike, assume_unique: bool) -> ndarray:
    return ravel(a) if assume_unique else operand(unique(a))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """The values that are in either array, sorted."""
    return _as_set(concatenate((ar1, ar2), None), False)


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The values that are in both arrays, sorted, and perhaps their first positions in each."""
    first, second = (ravel(a) for a in promoted(ar1, ar2))
    values = _as_set(first, False)
    values = values[isin(values, second)]
    if not return_indices:
        return values
    sets = [unique(a, return_index=True) for a in (first, second)]
    return (values, *(positions[isin(own, values)] for own, positions in sets))


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The values of the first array that the second lacks, sorted unless `assume_unique`."""
    values = _as_set(ar1, assume_unique)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The values that are in just one of two arrays, sorted."""
    values, counts = unique_counts(
        concatenate([_as_set(a, assume_unique) for a in promoted(ar1, ar2)])
    )
    return values[counts == 1]
