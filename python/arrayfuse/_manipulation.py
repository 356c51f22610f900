"""Views: other shapes and orders of an array's axes, whose writes reach the array."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._base import (
    ArrayLike,
    Axes,
    Order,
    ShapeLike,
    axes_of,
    axis_of,
    method,
    operand,
    shape_of,
)
from ._conversion import asarray
from ._core import Array, ndarray, scalar

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "matrix_transpose",
    "may_share_memory",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "shape",
    "shares_memory",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
]

ALL = slice(None)
BACKWARDS = slice(None, None, -1)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that applies `item` to one axis, which is counted from the first."""
    return (ALL,) * axis + (item,)


def resolved_order(a: ndarray, order: Order) -> str:
    """`order` as "C", "F" or "K"."""
    letter = "C" if order is None else str(order).upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    if letter == "A":
        return "F" if a._contiguity == (False, True) else "C"
    return letter


def _of_kind(a: ndarray, view: ndarray) -> ndarray:
    """A scalar stays one for as long as it has no axes."""
    return _core.to_scalar(view) if isinstance(a, scalar) else view


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    if isinstance(a, list | tuple) and a and isinstance(a[0], Array):
        a = operand(a)
    return a.shape if isinstance(a, Array) else numpy.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> int:
    """The number of elements, in all or along some axes."""
    lengths, count = shape(a), 1
    for each in axes_of(axis, len(lengths)):
        count *= lengths[each]
    return count


def reshape(
    a: ArrayLike, /, shape: ShapeLike, order: Order = "C", *, copy: bool | None = None
) -> ndarray:
    """The elements in another shape, as a view if possible. A length of -1 is inferred."""
    a = operand(a)
    lengths: Any = shape
    if type(shape) is not tuple:
        lengths = tuple(lengths) if numpy.iterable(lengths) else (lengths,)
    if order != "C":
        letter = resolved_order(a, order)
        if letter == "K":
            raise ValueError("order 'K' is not permitted for reshaping")
        if letter == "F":
            return reshape(a.T, lengths[::-1], copy=copy).T
    result = _core.reshape(_core.array(a, None, None, True) if copy else a, lengths)
    if copy is False and type(a) is ndarray and a.size and not _core.same_cell(result, a):
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return result if lengths else _of_kind(a, result)


@method
def ravel(a: ArrayLike, order: Order = "C") -> ndarray:
    """The elements along one axis. It is a view only if they lie side by side in that order."""
    a = operand(a)
    if order != "C":
        letter = resolved_order(a, order)
        if letter == "K":
            a = _core.permute(a, _slowest_first(a))
        elif letter == "F":
            a = a.T
    return _core.reshape(a if a._contiguity[0] else _core.array(a, None, None, True), (-1,))


def _slowest_first(a: ndarray) -> list[int]:
    """The axes in their order in memory. A repeated axis has none, and stays where it is."""
    steps = [abs(stride) * (length > 1) for length, stride in zip(a.shape, a.strides, strict=True)]
    fastest_first: list[int] = []
    for axis in reversed(range(a.ndim)):
        place = len(fastest_first)
        for earlier in reversed(range(place if steps[axis] else 0)):
            if steps[fastest_first[earlier]] > steps[axis]:
                place = earlier
            elif steps[fastest_first[earlier]]:
                break
        fastest_first.insert(place, axis)
    return fastest_first[::-1]


def transpose(a: ArrayLike, axes: Axes = None) -> ndarray:
    """A view with the axes in another order, which is reversed unless it is given."""
    x = operand(a)
    if axes is None:
        return x.T
    order = axes_of(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError("axes don't match array")
    return _core.permute(x, order) if order else x.T


permute_dims = transpose


@method
def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray:
    """A view with two axes exchanged."""
    a = operand(a)
    order, first, second = list(range(a.ndim)), axis_of(axis1, a.ndim), axis_of(axis2, a.ndim)
    order[first], order[second] = second, first
    return _core.permute(a, order)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes exchanged."""
    x = operand(x)
    if x.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {x.ndim}")
    return swapaxes(x, -1, -2)


Array.mT = property(matrix_transpose)  # type: ignore[method-assign, assignment]


def moveaxis(a: ArrayLike, source: ShapeLike, destination: ShapeLike) -> ndarray:
    """A view with some axes in new places, and the rest in their old order."""
    a = operand(a)
    moved, places = axes_of(source, a.ndim), axes_of(destination, a.ndim)
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must have the same number of elements")
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.permute(a, order)


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: int = 0) -> ndarray:
    """A view with one axis moved to just before axis `start`."""
    a = operand(a)
    moved = axis_of(axis, a.ndim)
    before = start if start == a.ndim else axis_of(start, a.ndim)
    return moveaxis(a, moved, before - (moved < before))


@method
def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """A view without some axes of length 1, or without all of them."""
    x = operand(a)
    if axis is None or (x.ndim == 0 and axis in (0, -1)):
        return reshape(x, tuple(n for n in x.shape if n != 1)) if 1 in x.shape else x
    dropped = axes_of(axis, x.ndim)
    if not dropped:
        return x
    if any(x.shape[each] != 1 for each in dropped):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return reshape(x, tuple(length for each, length in enumerate(x.shape) if each not in dropped))


def expand_dims(a: ArrayLike, axis: ShapeLike = 0) -> ndarray:
    """A view with new axes of length 1, which have the given places in the result."""
    a = operand(a)
    lengths = list(a.shape)
    for place in sorted(axes_of(axis, a.ndim + (len(axis) if isinstance(axis, Sequence) else 1))):
        lengths.insert(place, 1)
    return _core.reshape(a, lengths)


def _with_axes(arrays: Sequence[ArrayLike], *keys: tuple[Any, ...]) -> Any:
    """Each array indexed by the key for its number of axes, if there is one."""
    results = [a[keys[a.ndim]] if a.ndim < len(keys) else a for a in map(operand, arrays)]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arrays: ArrayLike) -> Any:
    """Each array with one axis or more."""
    return _with_axes(arrays, (None,))


def atleast_2d(*arrays: ArrayLike) -> Any:
    """Each array with two axes or more. A vector becomes a row."""
    return _with_axes(arrays, (None, None), (None,))


def atleast_3d(*arrays: ArrayLike) -> Any:
    """Each array with three axes or more. A vector or a matrix becomes an image of one channel."""
    return _with_axes(arrays, (None, None, None), (None, ALL, None), (ALL, ALL, None))


def flip(m: ArrayLike, axis: Axes = None) -> ndarray:
    """A view that runs backwards along some axes, or along all."""
    x = operand(m)
    key = [ALL] * x.ndim
    for each in axes_of(axis, x.ndim):
        key[each] = BACKWARDS
    return x[tuple(key)]


def fliplr(m: ArrayLike) -> ndarray:
    """A view with the columns in reverse."""
    return flip(m, 1)


def flipud(m: ArrayLike) -> ndarray:
    """A view with the rows in reverse."""
    return flip(m, 0)


def rot90(m: ArrayLike, k: SupportsIndex = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """A view after `k` quarter turns, each of which takes the first of `axes` to the second."""
    m = operand(m)
    first, second = axes_of(axes, m.ndim)
    turns = operator.index(k) % 4
    flipped = flip(m, ((), (second,), (first, second), (first,))[turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape of an elementwise result whose operands have these."""
    return numpy.broadcast_shapes(*map(shape_of, shapes))


def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> ndarray:
    """A read-only view that repeats the array to fill a shape."""
    return _core.broadcast_to(operand(array), shape_of(shape))


def broadcast_arrays(*arrays: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """The arrays in their common shape. Those that had to be repeated are read-only views."""
    operands = [asarray(a) for a in arrays]
    common = numpy.broadcast_shapes(*(a.shape for a in operands))
    return tuple(a if a.shape == common else _core.broadcast_to(a, common) for a in operands)


@method
def diagonal(a: ArrayLike, offset: SupportsIndex = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view whose last axis runs along a diagonal of two of the array's."""
    view = _core.diagonal(operand(a), offset, axis1, axis2)
    view._writeable = False
    return view


class _Outline:
    """Where an array's elements are, for NumPy to compare with another's. It must not read them."""

    def __init__(self, a: Array) -> None:
        self._loan = _core.lend(a)
        self.__array_interface__ = {
            "version": 3,
            "shape": a.shape,
            "strides": a.strides,
            "typestr": a.dtype.str,
            "data": (self._loan.address, True),
        }


def _outlined(a: ArrayLike) -> Any:
    if not isinstance(a, Array):
        return a
    return _Outline(a) if isinstance(a, ndarray) and a.size else ()


def shares_memory(a: ArrayLike, b: ArrayLike, /) -> bool:
    """Whether two arrays have an element in common. It evaluates them."""
    return numpy.shares_memory(_outlined(a), _outlined(b))


def may_share_memory(a: ArrayLike, b: ArrayLike, /) -> bool:
    """Whether the stretches of memory that two arrays span overlap. It evaluates them."""
    return numpy.may_share_memory(_outlined(a), _outlined(b))
