"""New arrays: filled, evenly spaced, or made from a function or a buffer."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import (
    ArrayLike,
    DeviceLike,
    Order,
    ShapeLike,
    axis_of,
    cast,
    operand,
    promoted,
    shape_of,
    to_host,
    unsupported,
)
from ._core import ELEMENTWISE, Array, ndarray

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "frombuffer",
    "fromfunction",
    "fromiter",
    "full",
    "full_like",
    "geomspace",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "mgrid",
    "ogrid",
    "ones",
    "ones_like",
    "tri",
    "vander",
    "zeros",
    "zeros_like",
]

_FLOAT = numpy.dtype(float)
_INT = numpy.dtype(int)
# These count from zero with no check or rounding to imitate.
_COUNTING = (_INT, _FLOAT, numpy.dtype(numpy.float32))

# Makes a row-major array from a shape, a dtype and a device.
_Maker = Callable[[Sequence[int], Any, DeviceLike], ndarray]


def _made(
    make: _Maker, shape: ShapeLike, dtype: DTypeLike | None, order: Order, device: DeviceLike
) -> ndarray:
    lengths = shape_of(shape)
    dtype = _FLOAT if dtype is None else dtype
    if order == "C" or order is None:
        return make(lengths, dtype, device)
    if order != "F":
        raise ValueError("only 'C' or 'F' order is permitted")
    return make(lengths[::-1], dtype, device).T


def _made_like(
    make: _Maker,
    a: ArrayLike,
    dtype: DTypeLike | None,
    order: Order,
    shape: ShapeLike | None,
    device: DeviceLike,
) -> ndarray:
    a = operand(a)
    lengths = a.shape if shape is None else shape_of(shape)
    dtype = a.dtype if dtype is None else dtype
    device = a.device if device is None else device
    if order in ("K", "A", None):
        is_row_major, is_column_major = a._contiguity
        if order != "A" and not is_row_major and len(lengths) == a.ndim:
            strides = a.strides
            slowest_first = sorted(range(a.ndim), key=lambda axis: -abs(strides[axis]))
            in_memory = make([lengths[axis] for axis in slowest_first], dtype, device)
            return _core.permute(in_memory, [slowest_first.index(it) for it in range(a.ndim)])
        order = "F" if order == "A" and is_column_major and not is_row_major else "C"
    return _made(make, lengths, dtype, order, device)


def _filler(value: ArrayLike) -> _Maker:
    def make(shape: Sequence[int], dtype: Any, device: DeviceLike) -> ndarray:
        return _core.spread(_core.array(value, dtype, device), shape)

    return make


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An array of zeros, of float64 unless `dtype` is given."""
    return _made(_core.zeros, shape, dtype, order, device)


def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An array of ones, of float64 unless `dtype` is given."""
    return _made(_core.ones, shape, dtype, order, device)


def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An array to be written later. It holds zeros, which cost nothing until they are read."""
    return _made(_core.zeros, shape, dtype, order, device)


def _constructed(
    cls: type,
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    buffer: Any = None,
    offset: int = 0,
    strides: Sequence[int] | None = None,
    order: Order = None,
) -> ndarray:
    """`ndarray(shape)` is another way to write `empty(shape)`."""
    if buffer is not None or strides is not None:
        unsupported("ndarray with a buffer or strides; use frombuffer or as_strided")
    return empty(shape, dtype, order)


ndarray.__new__ = staticmethod(_constructed)  # type: ignore[method-assign, assignment]


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An array with `fill_value` everywhere, and with its dtype unless another is given."""
    value = _core.array(fill_value, dtype, device)
    if value.ndim:
        return full_like(value, value, None, order or "C", shape=shape)
    return _made(lambda lengths, *_: _core.spread(value, lengths), shape, None, order, None)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Zeros with the shape, dtype, order and device of `a`."""
    return _made_like(_core.zeros, a, dtype, order, shape, device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Ones with the shape, dtype, order and device of `a`."""
    return _made_like(_core.ones, a, dtype, order, shape, device)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """As `empty`, with the shape, dtype, order and device of `prototype`."""
    return _made_like(_core.zeros, prototype, dtype, order, shape, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """`fill_value` everywhere, with the shape, dtype, order and device of `a`."""
    if type(fill_value) in (int, float, bool) or not operand(fill_value).ndim:
        return _made_like(_filler(fill_value), a, dtype, order, shape, device)
    result = _made_like(_core.zeros, a, dtype, order, shape, device)
    result[...] = fill_value
    return result


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """The numbers from `start`, `step` apart, that come before `stop`. A lone bound is `stop`."""
    if stop is None:
        if type(start) is int and step is None and (dtype is None or dtype in _COUNTING):
            return _core.arange(max(start, 0), _INT if dtype is None else dtype, device)
        if start is None:
            raise TypeError("arange() requires stop to be specified.")
        start, stop = 0, start
    start, stop, step = to_host((0 if start is None else start, stop, 1 if step is None else step))
    if dtype is None:
        dtype = numpy.result_type(_INT, *map(numpy.asarray, (start, stop, step)))
    dtype = numpy.dtype(dtype)
    steps = (stop - start) / step if dtype.kind in "iuf" and dtype != numpy.float16 else 0
    # Rare dtypes, the shortest ranges and the errors are left to NumPy.
    if not 2 < steps < 2**63:
        return _core.array(numpy.arange(start, stop, step, dtype=dtype), None, device)

    # As in NumPy, the first two values are rounded to the dtype, and their difference is the step.
    head: Any = numpy.array([start, start + step], dtype)
    (first, second), rounded_step = head.tolist(), (head[1:] - head[:1]).item()
    length = math.ceil(steps)
    result = _core.arange(length, dtype, device)
    if rounded_step != 1:
        result = result * rounded_step
    if first != 0:
        result = result + first
    if dtype.kind == "f" and head[0] + rounded_step != second:
        result[1] = second
    return result


def _first_axis_moved(a: ndarray, axis: int) -> ndarray:
    if axis == 0:
        return a
    axes = list(range(1, a.ndim))
    axes.insert(axis_of(axis, a.ndim), 0)
    return _core.permute(a, axes)


def _inexact_ends(start: ArrayLike, stop: ArrayLike, device: DeviceLike) -> list[ndarray]:
    ends = promoted(start, stop, 0.0)[:2]
    return ends if device is None else [_core.array(end, None, device) for end in ends]


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`. With `retstep`, also their spacing."""
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    intervals = num - 1 if endpoint else num
    step: Any = math.nan
    is_plain = isinstance(start, int | float) and isinstance(stop, int | float)
    if is_plain and intervals > 0 and 1e-300 < abs(float(stop) - start) < math.inf:
        step = numpy.float64((float(stop) - start) / intervals)
        if endpoint:
            points = _core.linspace(start, stop, num, _FLOAT, device)
        else:
            points = _core.arange(num, _FLOAT, device) * float(step) + float(start)
    else:
        start, stop = _inexact_ends(start, stop, device)
        span = stop - start
        position = _core.arange(num, _INT, span.device)[(..., *[None] * span.ndim)]
        counts = cast(position, span.dtype)
        if intervals > 0:
            step = span / intervals
            # A step that underflows is of no use, so then the division comes first.
            has_vanished = _core.any(step == 0, range(span.ndim), False)
            points = _core.select(has_vanished, counts / intervals * span, counts * step) + start
        else:
            points = counts * span + start
        if endpoint and num > 1:
            points = _core.select(position == intervals, stop, points)
    if dtype is not None:
        is_integer = numpy.dtype(dtype).kind in "iu"
        points = cast(ELEMENTWISE["floor"](points) if is_integer else points, dtype)
    points = _first_axis_moved(points, axis)
    return (points, step) if retstep else points


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`base` to the powers that `linspace` gives."""
    exponents = linspace(start, stop, num, endpoint)
    if not isinstance(base, int | float):
        base = operand(base)
        exponents = exponents[(slice(None), *[None] * (base.ndim + 1 - exponents.ndim))]
    return _first_axis_moved(cast(ELEMENTWISE["power"](base, exponents), dtype), axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`num` numbers from `start` to `stop`, each a constant multiple of the one before."""
    if not all(numpy.all(to_host(end)) for end in (start, stop)):
        raise ValueError("Geometric sequence cannot include zero")
    start, stop = operand(start), operand(stop)
    working = numpy.result_type(start.dtype, stop.dtype, 0.0, numpy.dtype(dtype))
    direction = ELEMENTWISE["sign"](cast(start, working))
    start, stop = start / direction, stop / direction
    points = logspace(ELEMENTWISE["log10"](start), ELEMENTWISE["log10"](stop), num, endpoint)
    points[:1] = start
    if endpoint and num > 1:
        points[-1] = stop
    return _first_axis_moved(cast(points * direction, dtype), axis)


def diagonal_columns(rows: int, k: int, device: DeviceLike) -> ndarray:
    """A column vector: for each row of a matrix, the column where the `k`th diagonal crosses it."""
    numbers = _core.arange(rows, _INT, device)[:, None]
    return numbers + k if k else numbers


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """An `N` by `M` matrix with ones on the `k`th diagonal, and zeros elsewhere."""
    offset = -operator.index(k) if order == "F" else operator.index(k)

    def make(shape: Sequence[int], dtype: Any, device: DeviceLike) -> ndarray:
        is_one = _core.arange(shape[1], _INT, device) == diagonal_columns(shape[0], offset, device)
        return _core.array(is_one, dtype, None, True)

    return _made(make, (N, N if M is None else M), dtype, order, device)


def identity(n: int, dtype: DTypeLike | None = None) -> ndarray:
    """The `n` by `n` identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = float) -> ndarray:
    """An `N` by `M` matrix with ones on and below the `k`th diagonal, and zeros above it."""
    columns = _core.arange(max(N if M is None else M, 0), _INT, None)
    is_one = columns <= diagonal_columns(max(N, 0), min(k, columns.size), None)
    return _core.array(is_one, numpy.dtype(dtype), None, True)


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The Vandermonde matrix, whose `N` columns are powers of `x`."""
    x = operand(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    x = cast(x, numpy.promote_types(x.dtype, int))
    (columns,) = shape_of(len(x) if N is None else N)
    is_first = _core.arange(columns, _INT, x.device) == 0
    factors = _core.select(is_first, _core.ones((), x.dtype, x.device), x[:, None])
    powers = _core.cumprod(factors, 1)
    return _core.array(powers if increasing else powers[:, ::-1], x.dtype, None, True)


def _along(line: Array, axis: int, ndim: int) -> ndarray:
    return _core.reshape(line, (1,) * axis + (line.size,) + (1,) * (ndim - axis - 1))


def _dense(lines: Sequence[ndarray]) -> ndarray:
    """The grid of lines that each lie along their own axis, stacked."""
    shape = [line.size for line in lines]
    grids = [_core.broadcast_to(line, shape) for line in lines]
    return _core.array(_core.stack(grids, 0), None, None, True)


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """For each vector, its coordinate at every point of the grid that the vectors span."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [_along(operand(x), axis, len(xi)) for x, axis in zip(xi, axes, strict=True)]
    if sparse:
        return tuple(map(_core.array, lines) if copy else lines)
    shape = [lines[axis].size for axis in axes]
    return tuple((_core.spread if copy else _core.broadcast_to)(line, shape) for line in lines)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """For each axis of a shape, every element's position along it."""
    shape, dtype = shape_of(tuple(dimensions)), numpy.dtype(dtype)
    lines = [_along(arange(n, dtype=dtype), axis, len(shape)) for axis, n in enumerate(shape)]
    if sparse:
        return tuple(lines)
    return _dense(lines) if lines else zeros(0, dtype)


class _Grid:
    """Coordinates from slices. An imaginary step, as in `0:1:5j`, is a number of points."""

    def __init__(self, is_open: bool) -> None:
        self._is_open = is_open

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        if isinstance(key, slice):
            return _core.array(numpy.ogrid[self._hosted(key)])
        lines = [_core.array(line) for line in numpy.ogrid[tuple(map(self._hosted, key))]]
        return tuple(lines) if self._is_open else _dense(lines)

    @staticmethod
    def _hosted(key: slice) -> slice:
        return slice(*to_host((key.start, key.stop, key.step)))


mgrid = _Grid(is_open=False)
ogrid = _Grid(is_open=True)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **keywords: Any
) -> Any:
    """What `function` gives for the arrays of every element's position along each axis."""
    lines = indices(shape, dtype, sparse=True)
    return function(*(_core.spread(line, shape_of(shape)) for line in lines), **keywords)


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1) -> ndarray:
    """A vector of the items that an iterable yields, or of the first `count`."""
    return _core.array(numpy.fromiter(map(to_host, iter), dtype, count))


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> ndarray:
    """A copy of a buffer's bytes, as a vector. It is read-only, since no write would reach them."""
    result = _core.array(numpy.frombuffer(to_host(buffer), dtype, count, offset))
    result._writeable = False
    return result
