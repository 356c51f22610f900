"""New arrays from pieces of others: joining, splitting, repeating, inserting and deleting."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy
from numpy.typing import DTypeLike

from . import _core, _creation
from ._base import (
    ArrayLike,
    Axes,
    ShapeLike,
    axis_of,
    cast,
    deliver,
    method,
    operand,
    promoted,
    shape_of,
    to_host,
    unsupported,
)
from ._core import Array, ndarray
from ._manipulation import (
    along,
    atleast_3d,
    moveaxis,
    ravel,
    reshape,
)
from ._operands import beside, flat, share_a_dtype, together

__all__ = [
    "append",
    "array_split",
    "block",
    "c_",
    "column_stack",
    "concat",
    "concatenate",
    "delete",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "insert",
    "r_",
    "repeat",
    "resize",
    "roll",
    "row_stack",
    "split",
    "stack",
    "tile",
    "trim_zeros",
    "unstack",
    "vsplit",
    "vstack",
]


def integers(a: ArrayLike, other: ndarray) -> ndarray:
    """Positions or counts for `other`, as an array of integers."""
    if not isinstance(a, Array | numpy.ndarray):
        return _core.array(a, numpy.int64, other.device)
    if a.dtype.kind not in "biu":
        raise TypeError(f"Cannot cast array data from {a.dtype} to int64 according to rule 'safe'")
    return beside(a, other, numpy.int64 if a.dtype.kind == "b" else None)


def flat_unless(a: ArrayLike, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """An array and one of its axes. With no axis given, or none to give, it is flattened."""
    a = operand(a)
    if axis is None or a.ndim == 0:
        a = flat(a)
    return a, 0 if axis is None else axis_of(axis, a.ndim)


def _operands(arrays: Iterable[ArrayLike]) -> list[ndarray]:
    """Those that come from the host go to the device of the others."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError("arrays must be passed as a sequence, such as a list or a tuple")
    parts = together(*arrays)
    if not parts:
        raise ValueError("need at least one array to concatenate")
    return parts


def _in_one_dtype(
    arrays: list[ndarray], out: Any, dtype: DTypeLike | None, casting: Any
) -> list[ndarray]:
    if out is not None and dtype is not None:
        raise TypeError("only one of `out` and `dtype` may be given")
    dtype = getattr(out, "dtype", dtype)
    if dtype is None and share_a_dtype(arrays):
        return arrays
    dtypes = {a.dtype for a in arrays}
    common = numpy.result_type(*dtypes) if dtype is None else numpy.dtype(dtype)
    for each in dtypes:
        if not numpy.can_cast(each, common, casting):
            raise TypeError(f"Cannot cast {each} to {common} according to the rule {casting!r}")
    return [cast(a, common) for a in arrays]


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: SupportsIndex | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> ndarray:
    """Arrays end to end along an axis that they have, or flattened if `axis` is None."""
    parts = _operands(arrays)
    if axis is None:
        parts = promoted(*arrays) if dtype is None and not share_a_dtype(parts) else parts
        parts, axis = list(map(flat, parts)), 0
    if parts[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    parts = _in_one_dtype(parts, out, dtype, casting)
    return deliver(_core.concat(parts, axis_of(axis, parts[0].ndim)), out)


concat = concatenate


def stack(
    arrays: Iterable[ArrayLike],
    axis: SupportsIndex = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> ndarray:
    """Arrays of one shape, side by side along a new axis."""
    parts = _in_one_dtype(_operands(arrays), out, dtype, casting)
    return deliver(_core.stack(parts, axis_of(axis, parts[0].ndim + 1)), out)


def vstack(
    tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Any = "same_kind"
) -> ndarray:
    """Arrays one below another. A vector is a row."""
    return concatenate([_with_rank(a, 2) for a in _operands(tup)], dtype=dtype, casting=casting)


row_stack = vstack


def hstack(
    tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Any = "same_kind"
) -> ndarray:
    """Arrays joined along their second axis, or vectors end to end."""
    parts = [_with_rank(a, 1) for a in _operands(tup)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Iterable[ArrayLike]) -> ndarray:
    """Arrays joined along a third axis, as the channels of an image are."""
    return concatenate([atleast_3d(a) for a in _operands(tup)], 2)


def column_stack(tup: Iterable[ArrayLike]) -> ndarray:
    """Arrays joined along their second axis. A vector is a column."""
    return concatenate([a if a.ndim > 1 else flat(a)[:, None] for a in _operands(tup)], 1)


def _with_rank(a: ndarray, rank: int) -> ndarray:
    return a if a.ndim >= rank else a[(None,) * (rank - a.ndim)]


def block(arrays: Any) -> ndarray:
    """An array from nested lists of blocks. The innermost lists run along the last axis."""
    level, depth = [arrays], 0
    while any(isinstance(item, list) for item in level):
        if not all(isinstance(item, list) and item for item in level):
            raise ValueError("the lists must be nested equally deep, and none may be empty")
        level, depth = [item for items in level for item in items], depth + 1
    if any(isinstance(item, tuple) for item in level):
        raise TypeError("only lists can be used to arrange blocks, and not tuples")
    blocks = _in_one_dtype(_operands(level), None, None, "same_kind")
    rank, remaining = max(depth, *(a.ndim for a in blocks)), iter(blocks)

    def joined(items: Any, axis: int) -> ndarray:
        if axis == 0:
            return _with_rank(next(remaining), rank)
        return _core.concat([joined(item, axis + 1) for item in items], axis)

    return _core.array(joined(arrays, -depth))


class _Joiner:
    """Joins what is in its brackets. A slice is a range, whose step may be an imaginary count.

    A first item "axis,rank,place" gives the axis to join along, the least number of axes,
    and the place among those of the axes of an item that has fewer.
    """

    def __init__(self, *settings: int) -> None:
        self._settings = settings

    def __getitem__(self, key: Any) -> ndarray:
        items = list(key) if isinstance(key, tuple) else [key]
        given = items.pop(0).split(",") if items and isinstance(items[0], str) else []
        if given in (["r"], ["c"]):
            unsupported("numpy.matrix")
        axis, rank, place = (*map(int, given), *self._settings[len(given) :])
        parts = promoted(*(_range(item) if isinstance(item, slice) else item for item in items))

        def raised(a: ndarray) -> ndarray:
            missing = max(rank - a.ndim, 0)
            before = place % (missing + 1)
            return reshape(a, (1,) * before + a.shape + (1,) * (missing - before))

        return concatenate([raised(a) for a in parts], axis)


def _range(item: slice) -> ndarray:
    start, step = item.start or 0, 1 if item.step is None else item.step
    if isinstance(step, complex | numpy.complexfloating):
        return operand(_creation.linspace(start, item.stop, int(abs(complex(step)))))
    return _creation.arange(start, item.stop, step)


r_ = _Joiner(0, 1, -1)
c_ = _Joiner(-1, 2, 0)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[ndarray]:
    """Views between some positions of an axis, or a number of views of nearly equal length."""
    ary = operand(ary)
    axis = axis_of(axis, ary.ndim)
    if numpy.iterable(indices_or_sections):
        cuts = [0, *to_host(indices_or_sections), None]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        least, longer = divmod(ary.shape[axis], count)
        cuts = [each * least + min(each, longer) for each in range(count + 1)]
    return [ary[along(axis, slice(*ends))] for ends in itertools.pairwise(cuts)]


def split(ary: ArrayLike, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[ndarray]:
    """As `array_split`, but a number of views must have equal lengths."""
    ary = operand(ary)
    if not numpy.iterable(indices_or_sections) and ary.shape[axis] % int(indices_or_sections):
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _ranked(a: ArrayLike, least: int) -> ndarray:
    array = operand(a)
    if array.ndim < least:
        raise ValueError(f"the array must have {least} or more dimensions")
    return array


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the first axis."""
    return split(_ranked(ary, 2), indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the second axis, or along a vector."""
    ary = _ranked(ary, 1)
    return split(ary, indices_or_sections, int(ary.ndim > 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the third axis."""
    return split(_ranked(ary, 3), indices_or_sections, 2)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """A view for each position along an axis."""
    moved = moveaxis(_ranked(x, 1), axis, 0)
    return tuple(moved[each] for each in range(len(moved)))


def tile(A: ArrayLike, reps: ShapeLike) -> ndarray:
    """The whole array, a number of times along each axis."""
    counts = shape_of(reps)
    a = _with_rank(operand(A), len(counts))
    return _core.tile(a, (1,) * (a.ndim - len(counts)) + counts) if a.ndim else _core.array(a)


@method
def repeat(a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """Each element a number of times in a row. Counts in an array are read at once."""
    a, axis = flat_unless(a, axis)
    if not isinstance(repeats, int):
        repeats = integers(repeats, a)
        if repeats.size != 1 or repeats.ndim > 1:
            return _core.gather(a, _owners(repeats, a.shape[axis]), axis)
        repeats = repeats._item()
    return _core.repeat(a, shape_of(repeats)[0], axis)


def _owners(counts: ndarray, length: int) -> ndarray:
    """Each position of an axis, as often as its count says."""
    if counts.shape != (length,):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of length {length}")
    if length == 0:
        return counts
    ends = _core.cumsum(cast(counts, numpy.int64), 0)
    least, total = _core.to_numpy([cast(_core.min(counts, [0], False), numpy.int64), ends[-1]])
    if least < 0:
        raise ValueError("repeats may not contain negative values.")
    # A result's position belongs to the element after all those that have ended by then.
    return _core.cumsum(_core.bincount(ends, None, total + 1)[:total], 0)


def resize(a: ArrayLike, new_shape: ShapeLike) -> ndarray:
    """A new array that is filled with the elements in order, as often as it takes."""
    items, lengths = ravel(a), shape_of(new_shape)
    count = math.prod(lengths)
    if items.size == 0:
        return _core.zeros(lengths, items.dtype, items.device)
    return _core.reshape(_core.tile(items, [-(-count // items.size)])[:count], lengths)


def roll(a: ArrayLike, shift: ShapeLike, axis: Axes = None) -> ndarray:
    """The elements moved along some axes, with those that leave one end coming in at the other."""
    a = operand(a)
    if axis is None:
        return _core.reshape(roll(ravel(a), shift, 0), a.shape)
    moves: Any = [(shift, axis)]
    if type(shift) is not int or type(axis) is not int:
        moves = numpy.broadcast(to_host(shift), to_host(axis))
        if moves.ndim > 1:
            raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    result = a
    for by, each in moves:
        result = _core.roll(result, int(by), axis_of(each, a.ndim))
    return _core.array(a) if result is a else result


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """A new array with `values` at the end of an axis, or of the flattened array."""
    return concatenate(together(arr, values), axis)


def _kept(a: ndarray, axis: int, length: int, dropped: Any) -> tuple[Any, ...]:
    """The key for all but some positions of an axis."""
    is_kept = _core.ones((length,), bool, a.device)
    is_kept[dropped] = False
    return along(axis, is_kept)


def insert(
    arr: ArrayLike, obj: Any, values: ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """A new array with `values` before some positions of an axis, or of the flattened array."""
    arr, axis = flat_unless(arr, axis)
    length, values = arr.shape[axis], beside(values, arr, arr.dtype)
    given = (
        numpy.arange(*obj.indices(length)) if isinstance(obj, slice) else numpy.array(to_host(obj))
    )
    if given.ndim > 1:
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    places = numpy.flatnonzero(given) if given.dtype == bool else given.ravel()
    places = places.astype(numpy.int64, casting="same_kind" if places.size else "unsafe")
    if (abs(places) > length).any():
        raise IndexError(f"an index is out of bounds for axis {axis} with size {length}")
    places[places < 0] += length

    def room(count: int) -> ndarray:
        return _core.zeros(
            (*arr.shape[:axis], count, *arr.shape[axis + 1 :]), arr.dtype, arr.device
        )

    if places.size == 1:
        values = _with_rank(values, arr.ndim)
        values = values if given.ndim else moveaxis(values, 0, axis)
        middle = room(values.shape[axis])
        middle[...] = values
        before, after = array_split(arr, places, axis)
        return _core.concat([before, middle, after], axis)
    places[places.argsort(kind="stable")] += numpy.arange(places.size)
    result = room(length + places.size)
    result[along(axis, places)] = values
    result[_kept(arr, axis, length + places.size, places)] = arr
    return result


def delete(arr: ArrayLike, obj: Any, axis: SupportsIndex | None = None) -> ndarray:
    """A new array without some positions of an axis, or of the flattened array."""
    arr, axis = flat_unless(arr, axis)
    length = arr.shape[axis]
    if isinstance(obj, int | numpy.integer):
        place = range(length)[obj]
        return _core.concat(array_split(arr, (place, place + 1), axis)[::2], axis)
    if not isinstance(obj, slice):
        obj = beside(obj, arr)
        obj = obj if obj.size else cast(obj, numpy.int64)
        if obj.dtype == bool and obj.shape != (length,):
            raise ValueError(f"a boolean obj must be a vector of the axis's length, {length}")
    return operand(arr)[_kept(arr, axis, length, obj)]


def trim_zeros(filt: ArrayLike, trim: str = "fb") -> Any:
    """A vector without the zeros at its front ("f"), its back ("b") or both."""
    sides, vector = trim.lower(), operand(filt)
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    if vector.ndim != 1:
        unsupported("trim_zeros of anything but a vector")
    found = _core.nonzero(vector)
    if found.size == 0:
        return filt[:0]
    return filt[int(found[0]) if "f" in sides else 0 : int(found[-1]) + 1 if "b" in sides else None]
