"""Reading and writing elements by their positions, and finding positions."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex

import numpy

from . import _core
from ._base import (
    WEAK,
    ArrayLike,
    Function,
    Order,
    ShapeLike,
    axis_of,
    can_cast,
    cast,
    deliver,
    method,
    operand,
    promoted,
    shape_of,
)
from ._conversion import asarray
from ._core import ndarray
from ._creation import diagonal_columns
from ._joining import flat_unless, integers, resize
from ._manipulation import broadcast_to, diagonal, moveaxis, ravel, reshape
from ._operands import beside, flat

__all__ = [
    "apply_along_axis",
    "argwhere",
    "choose",
    "compress",
    "copyto",
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "extract",
    "fill_diagonal",
    "flatnonzero",
    "ix_",
    "mask_indices",
    "ndenumerate",
    "nonzero",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "take",
    "take_along_axis",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]


def _target(a: Any) -> ndarray:
    """An argument that is written in place."""
    if not isinstance(a, ndarray):
        raise TypeError(f"only an arrayfuse.ndarray can be written, not a {type(a).__name__}")
    if not a._writeable:
        raise ValueError("assignment destination is read-only")
    return a


def _writing(function: Function) -> Function:
    """Lets a function write to NumPy's array too, which is what `float32(x)` and SciPy give."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> None:
        if arguments and isinstance(arguments[0], numpy.ndarray):
            ours = _core.array(arguments[0])
            function(ours, *arguments[1:], **keywords)
            deliver(ours, arguments[0])
        else:
            function(*arguments, **keywords)

    return call  # type: ignore[return-value]


def _within(indices: ndarray, length: int, mode: str) -> ndarray:
    """Indices that are valid for an axis. A mode says what becomes of those that were not."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if mode == "raise" or length == 0:
        return _core.checked_indices(indices, length)
    indices = cast(indices, numpy.int64)
    if mode == "wrap":
        return indices % length
    return _core.binary(
        "minimum", _core.binary("maximum", indices, beside(0, indices)), beside(length - 1, indices)
    )


def _from_zero(indices: ndarray, length: int, mode: str) -> ndarray:
    """As `_within`, for NumPy's functions to which a negative index is an error."""
    indices = cast(indices, numpy.int64)
    if mode != "raise":
        return _within(indices, length, mode)
    try:
        _core.checked_indices(indices, length)
        _core.checked_indices(indices - length, length)
    except IndexError:
        raise ValueError(f"an index is out of bounds for size {length}") from None
    return indices


@method
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Any = None,
    mode: str = "raise",
) -> ndarray:
    """The elements at some positions of an axis, or of the flattened array."""
    a, axis = flat_unless(a, axis)
    return deliver(_core.gather(a, _within(integers(indices, a), a.shape[axis], mode), axis), out)


def _lined_up(
    arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None
) -> tuple[ndarray, ndarray, int]:
    """The arguments of `take_along_axis` and `put_along_axis`, checked."""
    arr, axis = flat_unless(arr, axis)
    indices = beside(indices, arr)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    pairs = enumerate(zip(arr.shape, indices.shape, strict=True))
    if any(each != axis and len({*pair, 1}) > 2 for each, pair in pairs):
        raise IndexError(f"indices of shape {indices.shape} do not line up with {arr.shape}")
    return arr, indices, axis


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> ndarray:
    """From each line along an axis, the elements at the positions in that line of `indices`."""
    arr, indices, axis = _lined_up(arr, indices, axis)
    return _core.take_along_axis(arr, _core.checked_indices(indices, arr.shape[axis]), axis)


@_writing
def put_along_axis(
    arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None
) -> None:
    """Writes the elements that `take_along_axis` reads."""
    lines, indices, each = _lined_up(_target(arr), indices, axis)
    if axis is None:
        assign_flat(arr, indices, values)
        return
    key = list(ix_(*(_core.arange(length, numpy.int64, arr.device) for length in lines.shape)))
    key[each] = indices
    arr[tuple(key)] = values


def assign_flat(a: ndarray, key: Any, values: ArrayLike) -> None:
    """Assigns to the flattened array, even if that cannot be a view."""
    items = flat(_target(a))
    items[key] = values
    if not _core.same_cell(items, a):
        a[...] = _core.reshape(items, a.shape)


def _cycled(values: ndarray, shape: tuple[int, ...]) -> ndarray:
    """What `resize` gives, or something that broadcasts to that."""
    return values if values.shape in (shape, ()) else resize(values, shape)


@method
@_writing
def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Writes values, over and over if they are too few, at positions of the flattened array."""
    positions, values = flat(integers(ind, _target(a))), beside(v, a, a.dtype)
    if values.size:
        assign_flat(a, _within(positions, a.size, mode), _cycled(values, positions.shape))


def _mask_for(a: ndarray, mask: ArrayLike) -> ndarray:
    flags = beside(mask, _target(a), bool)
    if flags.size != a.size:
        raise ValueError("mask and data must be the same size")
    return flags if flags.shape == a.shape else reshape(flags, a.shape)


@_writing
def putmask(a: ndarray, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, writes the value that is there once they are resized to `a`."""
    flags = _mask_for(a, mask)
    if hasattr(values, "shape") and values.shape:
        _check_cast(values.dtype, a.dtype, "safe")
    values = beside(values, a, a.dtype)
    if values.size:
        a[...] = _core.select(flags, _cycled(values, a.shape), a)


@_writing
def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Where `mask` is true, writes the values in turn, over and over if they are too few."""
    positions, values = _core.nonzero(_mask_for(arr, mask)), beside(vals, arr, arr.dtype)
    if positions.size and not values.size:
        raise ValueError("Cannot insert from an empty array!")
    put(arr, positions, values)


def _check_cast(source: Any, target: Any, casting: Any) -> None:
    if not can_cast(source, target, casting):
        raise TypeError(f"Cannot cast {source} to {target} according to the rule {casting!r}")


@_writing
def copyto(dst: Any, src: ArrayLike, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    """Writes `src`, broadcast, to the elements of `dst` where `where` is true."""
    _target(dst)
    is_weak = type(src) in WEAK
    src = beside(src, dst, numpy.result_type(dst.dtype, src) if is_weak else None)
    _check_cast(src.dtype, dst.dtype, casting)
    if where is not True:
        flags = beside(where, dst, None if hasattr(where, "dtype") else bool)
        _check_cast(flags.dtype, bool, "safe")
        src = _core.select(broadcast_to(flags, dst.shape), cast(src, dst.dtype), dst)
    dst[...] = src


def compress(
    condition: ArrayLike, a: ArrayLike, axis: SupportsIndex | None = None, out: Any = None
) -> ndarray:
    """The positions of an axis, or of the flattened array, where a vector is true."""
    a = operand(a)
    flags = beside(condition, a)
    if flags.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, _core.nonzero(flags), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """The elements where `condition` is true, with both flattened."""
    arr = operand(arr)
    return compress(ravel(beside(condition, arr)), arr)


@method
def choose(a: ArrayLike, choices: Any, out: Any = None, mode: str = "raise") -> ndarray:
    """Each element from the one of `choices` whose number `a` has there."""
    if len(choices) == 0:
        raise ValueError("0-length sequence.")
    a = operand(a)
    options = promoted(beside(False, a), *choices)[1:]
    numbers = _from_zero(integers(a, a), len(options), mode)
    result = options[0]
    for number, option in enumerate(options):
        result = _core.select(numbers == number, option, result)
    return deliver(result, out)


def flatnonzero(a: ArrayLike) -> ndarray:
    """The positions in the flattened array of the elements that are not zero."""
    return _core.nonzero(a)


def _unravelled(positions: ndarray, shape: Sequence[int]) -> tuple[ndarray, ...]:
    indices = []
    for length in shape[:0:-1]:
        indices.append(positions % max(length, 1))
        positions = positions // max(length, 1)
    return (positions, *indices[::-1])


@method
def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """For each axis, the indices of the elements that are not zero."""
    a = operand(a)
    if a.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return _unravelled(_core.nonzero(a), a.shape)


def argwhere(a: ArrayLike) -> ndarray:
    """A row of indices for each element that is not zero."""
    a = operand(a)
    return _core.stack(nonzero(a), 1) if a.ndim else argwhere(a[None])[:, :0]


def _is_reversed(order: Order) -> bool:
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return order == "F"


def unravel_index(indices: ArrayLike, shape: ShapeLike, order: Order = "C") -> tuple[ndarray, ...]:
    """For each axis of a shape, the indices of some positions in the flattened array."""
    lengths, way, given = shape_of(shape), -1 if _is_reversed(order) else 1, operand(indices)
    positions = _from_zero(integers(given, given), math.prod(lengths), "raise")
    return _unravelled(+positions, lengths[::way])[::way] if lengths else ()


def ravel_multi_index(
    multi_index: Any, dims: ShapeLike, mode: str | Sequence[str] = "raise", order: Order = "C"
) -> ndarray:
    """The positions in a flattened array of the elements with some indices for each axis."""
    lengths = shape_of(dims)
    modes = [mode] * len(lengths) if isinstance(mode, str) else mode
    axes = list(zip(promoted(*multi_index), lengths, modes, strict=True))
    positions: Any = 0
    for indices, length, each in axes[::-1] if _is_reversed(order) else axes:
        positions = positions * length + _from_zero(integers(indices, indices), length, each)
    return operand(positions)


def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """Vectors of indices or masks, shaped so that together they select all their combinations."""
    key = []
    for axis, vector in enumerate(map(operand, args)):
        if vector.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        if vector.dtype == bool or vector.size == 0:
            vector = _core.nonzero(vector)
        key.append(reshape(vector, (1,) * axis + vector.shape + (1,) * (len(args) - axis - 1)))
    return tuple(key)


def diag(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """A matrix with a vector on its `k`th diagonal, or a view of that diagonal of a matrix."""
    v, above = operand(v), operator.index(k)
    if v.ndim == 2:
        return diagonal(v, above)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    row = _core.pad(v, [(max(above, 0), max(-above, 0))], "constant") if above else v
    is_on = _core.arange(row.size, int, v.device) == diagonal_columns(row.size, above, v.device)
    return _core.select(is_on, row, _core.zeros((), v.dtype, v.device))


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """A matrix with all the elements on its `k`th diagonal."""
    return diag(ravel(v), k)


def _side(a: ndarray) -> int:
    if a.ndim < 2 or len(set(a.shape)) > 1:
        raise ValueError("the array must have two or more dimensions, all of equal length")
    return a.shape[0]


@_writing
def fill_diagonal(a: ndarray, val: ArrayLike, wrap: bool = False) -> None:
    """Writes the main diagonal. With `wrap`, that of a tall matrix starts again below itself."""
    count = min(a.shape) if _target(a).ndim == 2 else _side(a)
    values = beside(val, a, a.dtype)
    if wrap and a.ndim == 2:
        put(a, _core.arange(a.size, numpy.int64, a.device)[:: a.shape[1] + 1], values)
    elif values.size:
        strides, start = _core.placement(a)
        _core.strided(a, (count,), (sum(strides),), start)[...] = _cycled(values, (count,))


def _matrices(m: ArrayLike) -> ndarray:
    """A vector stands for each row of a square matrix."""
    a = operand(m)
    return _core.broadcast_to(a, a.shape * 2) if a.ndim == 1 else a


def tril(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """A copy with zeros above the `k`th diagonal of each matrix."""
    return _core.tril(_matrices(m), operator.index(k))


def triu(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """A copy with zeros below the `k`th diagonal of each matrix."""
    return _core.triu(_matrices(m), operator.index(k))


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The key for the main diagonal of an array with `ndim` axes of length `n`."""
    return (_core.arange(max(n, 0), numpy.int64, None),) * ndim


def diag_indices_from(arr: ndarray) -> tuple[ndarray, ...]:
    """The key for an array's main diagonal."""
    return (_core.arange(_side(arr), numpy.int64, operand(arr).device),) * arr.ndim


def mask_indices(n: int, mask_func: Callable[..., Any], k: Any = 0) -> tuple[ndarray, ...]:
    """The key for what a function such as `triu` leaves of a square matrix."""
    return nonzero(mask_func(_core.ones((n, n), numpy.int64, None), k))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The key for what `tril` leaves of a matrix with `n` rows and `m` columns."""
    return tril_indices_from(_core.ones((n, n if m is None else m), bool, None), k)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The key for what `triu` leaves of a matrix with `n` rows and `m` columns."""
    return triu_indices_from(_core.ones((n, n if m is None else m), bool, None), k)


def _all_of(matrix: ndarray) -> ndarray:
    if matrix.ndim != 2:
        raise ValueError("input array must be 2-d")
    return _core.ones(matrix.shape, bool, matrix.device)


def tril_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """The key for what `tril` leaves of a matrix."""
    return nonzero(tril(_all_of(arr), k))


def triu_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """The key for what `triu` leaves of a matrix."""
    return nonzero(triu(_all_of(arr), k))


def _each_index(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: ArrayLike, *args: Any, **kwargs: Any
) -> ndarray:
    """Calls a function on each line along an axis. Its results' axes take that one's place."""
    arr = operand(arr)
    axis = axis_of(axis, arr.ndim)
    lines = moveaxis(arr, axis, -1)
    results = [
        _core.array(func1d(lines[(*index, ...)], *args, **kwargs), None, arr.device)
        for index in _each_index(lines.shape[:-1])
    ]
    if not results:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    first = results[0]
    fitted = [broadcast_to(cast(result, first.dtype), first.shape) for result in results]
    whole = _core.reshape(_core.stack(fitted, 0), lines.shape[:-1] + first.shape)
    return moveaxis(whole, range(arr.ndim - 1, whole.ndim), range(axis, axis + first.ndim))


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], ndarray]]:
    """Each element after its index, in row-major order."""
    a = asarray(arr)
    _core.eval(a)
    return ((index, a[index]) for index in _each_index(a.shape))
