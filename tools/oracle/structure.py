"""Creation, views, memory order, rearranging and differences."""

import math
from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from . import departures
from .draw import SHORT, SUMMABLE, Draw
from .dtypes import BF16, DTYPES, DType, Values
from .model import Arguments, Expected, Operand, Refusal, exactly
from .operation import Operation, Reference, as_numpy, each_dtype

PAD_MODES: dict[str, Any] = {
    "Zero": "constant",
    "Edge": "edge",
    "Reflect": "reflect",
    "Wrap": "wrap",
}
ORDERS = ("RowMajor", "ColumnMajor", "ChannelsLast")


def created(function: Callable[..., Values]) -> Reference:
    def reference(*arguments: object) -> Expected:
        *leading, dtype = arguments
        assert isinstance(dtype, DType)
        return Expected(dtype, dtype.rounded(function(*leading, dtype=dtype.numpy)))

    return reference


def alone(draw: Draw, dtype: DType) -> Arguments:
    return (draw.array(dtype),)


def with_axis(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(min_rank=1)
    return draw.array(dtype, shape), draw.axis(len(shape))


def with_diagonal(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape()
    # A vector stands for a square.
    return draw.array(dtype, (shape[0] % 70,) if len(shape) == 1 else shape), draw.between(-9, 9)


def length(draw: Draw) -> int:
    return draw.pick((0, 1, 2, *draw.shape(1, 1)))


def span(draw: Draw, dtype: DType) -> Arguments:
    low = 0 if dtype.numpy.kind == "u" else -1000
    return draw.between(low, 1000) / 10, draw.between(low, 1000) / 10, length(draw), dtype


def with_new_shape(draw: Draw, dtype: DType, infers: bool = False) -> Arguments:
    x = draw.array(dtype)
    lengths = list(x.shape if draw.chance(0.7) else draw.shuffled(x.shape))
    start = draw.between(0, len(lengths))
    end = draw.between(start, len(lengths))
    merged = prod(lengths[start:end]) + draw.chance(0.05)
    factor = draw.pick([n for n in SHORT if merged % n == 0])
    lengths[start:end] = [factor, merged // factor] if draw.chance(0.5) else [merged]
    if infers and draw.chance(0.4):
        lengths[draw.between(0, len(lengths) - 1)] = -1
    return x, lengths


def with_permutation(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    rank = len(x.shape)
    axes = [axis - rank * draw.chance(0.3) for axis in draw.shuffled(range(rank))]
    return x, axes[1:] if draw.chance(0.05) else axes


def with_wider_shape(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape()
    return draw.array(dtype, draw.partner(shape)), shape


def with_short_axis(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(max_rank=7)
    axis = draw.between(0, len(shape))
    x = draw.array(dtype, (*shape[:axis], draw.pick((1, 1, 1, 1, 0, 2)), *shape[axis:]))
    return x, axis - len(x.shape) * draw.chance(0.5)


def with_new_axis(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    return x, draw.axis(len(x.shape) + 1)


def with_order(draw: Draw, dtype: DType) -> Arguments:
    order = draw.pick(ORDERS)
    return draw.array(dtype, draw.shape(4, 5) if order == "ChannelsLast" else None), order


def slowest_first(values: Values, order: str) -> list[int]:
    axes = list(range(values.ndim))
    return {"RowMajor": axes, "ColumnMajor": axes[::-1], "ChannelsLast": [0, *axes[2:], 1]}[order]


def to_order(x: Operand, order: str) -> Expected:
    axes = slowest_first(x.values, order)
    dense = x.values.transpose(axes).copy().transpose(np.argsort(axes))
    strides = tuple(stride // dense.itemsize for stride in dense.strides)
    return Expected(x.dtype, dense, strides=strides)


def has_order(values: Values, order: str) -> bool:
    return bool(values.transpose(slowest_first(values, order)).flags.c_contiguous)


def with_distinct_strides(draw: Draw, dtype: DType) -> Arguments:
    shape = tuple(draw.between(2, 4) for _ in range(draw.between(0, 6)))
    return (draw.view(dtype, draw.values(dtype, shape)),)


def is_sliver(view: Values, x: Operand) -> bool:
    """Whether it shows a sixteenth or less of a stored array of 16 KiB or more."""
    shown = math.prod(
        length for length, stride in zip(view.shape, view.strides, strict=True) if stride
    )
    item_bytes = 2 if x.dtype.name == "BF16" else x.stored.itemsize
    return bool(shown <= x.stored.size // 16 and x.stored.size * item_bytes >= 16 << 10)


def viewed(function: Callable[..., Values], copies_slivers: bool = False) -> Reference:
    """Where NumPy's result is a view, the library's has the same strides, or is a copy."""

    def reference(x: Operand, *rest: object) -> Expected:
        view = function(x.values, *rest)
        if not np.may_share_memory(view, x.stored) or (copies_slivers and is_sliver(view, x)):
            return exactly(view, x.dtype)
        strides = tuple(stride // view.itemsize for stride in view.strides)
        return replace(exactly(view, x.dtype), strides=strides)

    return reference


def pieces(draw: Draw, dtype: DType, is_concat: bool) -> Arguments:
    shape = draw.shape(min_rank=is_concat, huge=0.02)
    axis = draw.axis(len(shape) + (not is_concat))

    def piece() -> Operand:
        lengths = list(shape)
        if is_concat and draw.chance(0.7):
            lengths[axis % len(shape)] = draw.between(0, shape[axis % len(shape)] + 2)
        if draw.mistake("Shape", 0.02):
            lengths.append(1) if len(lengths) < 8 else lengths.pop()
        return draw.array(dtype if draw.chance(0.85) else draw.pick(DTYPES), tuple(lengths))

    return [piece() for _ in range(draw.pick((0, 1, 2, 2, 2, 3, 3, 3, 4, 9)))], axis


def joined(function: Callable[..., Values]) -> Reference:
    def reference(arrays: list[Operand], axis: int) -> Expected:
        dtype = departures.common_dtype(arrays)
        return exactly(function([departures.converted(x, dtype) for x in arrays], axis), dtype)

    return reference


def with_repeats(draw: Draw, dtype: DType) -> Arguments:
    reps = [draw.pick((0, *[1, 2, 3] * 4)) for _ in range(draw.between(0, 3))]
    return draw.array(dtype, draw.shape(huge=0)), reps


def with_count(draw: Draw, dtype: DType) -> Arguments:
    x, axis = with_axis(draw, dtype)
    return x, draw.pick((0, 1, 2, 2, 3, 3, 4, 17)), axis


def with_shift(draw: Draw, dtype: DType) -> Arguments:
    x, axis = with_axis(draw, dtype)
    return x, draw.pick((-1, 1, draw.between(-9, 9), draw.between(-5000, 5000))), axis


def with_widths(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(1, 4, huge=0)
    widths = [[draw.pick((0, 0, 1, 2, 16 // len(shape))) for _ in range(2)] for _ in shape]
    return draw.array(dtype, shape), widths, draw.pick(list(PAD_MODES))


def triangle(function: Callable[..., Values]) -> Reference:
    def reference(x: Operand, k: int) -> Expected:
        try:
            return exactly(function(x.values, k), x.dtype)
        except TypeError as error:  # NumPy's way to refuse rank 0
            raise Refusal("Shape", reason=str(error)) from error

    return reference


def gradient(x: Operand, axis: int) -> Expected:
    dtype = departures.inexact(x.dtype)
    result = departures.gradient(departures.with_every_bit(x, dtype), axis)
    if x.dtype.is_exact:
        return exactly(dtype.rounded(result), dtype)
    if dtype == BF16:
        # NumPy works in F32 here, and so skips the rounding of each difference.
        return Expected(dtype, result, dtype.ulp(result))
    return exactly(result, dtype)


def gradient_operands(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(min_rank=1)
    x = draw.array(dtype, shape, SUMMABLE) if dtype == BF16 else draw.array(dtype, shape)
    return x, draw.axis(len(shape))


FEW = each_dtype(3)
MANY = each_dtype(12)

OPERATIONS = [
    Operation("zeros", lambda d, t: (d.shape(), t), created(np.zeros), FEW),
    Operation("ones", lambda d, t: (d.shape(), t), created(np.ones), FEW),
    Operation(
        "full",
        lambda d, t: (d.shape(), d.scalar(t)),
        lambda shape, x: exactly(np.full(shape, x.values), x.dtype),
        FEW,
    ),
    Operation("arange", lambda d, t: (length(d), t), created(np.arange)),
    Operation("linspace", span, created(np.linspace)),
    Operation("eye", lambda d, t: (length(d) % 300, t), created(np.eye), FEW),
    Operation("scalar", lambda d, t: (d.scalar(t),), as_numpy(np.asarray), FEW),
    Operation("from_vec", with_new_shape, as_numpy(np.reshape), FEW),
    Operation("from_slice", with_new_shape, as_numpy(np.reshape), FEW),
    Operation("zeros_like", alone, as_numpy(np.zeros_like), FEW),
    Operation("ones_like", alone, as_numpy(np.ones_like), FEW),
    Operation("t", alone, viewed(departures.transposed), FEW),
    Operation("adjoint", alone, as_numpy(lambda x: departures.transposed(x).conj()), FEW),
    Operation("permute", with_permutation, viewed(np.transpose)),
    Operation("reshape", lambda d, t: with_new_shape(d, t, True), viewed(np.reshape), MANY),
    Operation("flatten", alone, as_numpy(np.ravel)),
    Operation("broadcast_to", with_wider_shape, viewed(np.broadcast_to)),
    Operation("squeeze", with_short_axis, viewed(np.squeeze), FEW),
    Operation("unsqueeze", with_new_axis, viewed(np.expand_dims), FEW),
    Operation("flip", with_axis, viewed(np.flip)),
    Operation("diagonal", alone, viewed(np.linalg.diagonal, copies_slivers=True)),
    Operation("to_order", with_order, to_order, MANY),
    Operation("has_order", with_order, as_numpy(has_order), MANY),
    Operation(
        "stride_order", with_distinct_strides, as_numpy(lambda x: np.argsort(np.abs(x.strides)))
    ),
    Operation("concat", lambda d, t: pieces(d, t, True), joined(np.concatenate), MANY),
    Operation("stack", lambda d, t: pieces(d, t, False), joined(np.stack), MANY),
    Operation("tile", with_repeats, as_numpy(np.tile), MANY),
    Operation("repeat", with_count, as_numpy(np.repeat), MANY),
    Operation("roll", with_shift, as_numpy(np.roll), MANY),
    Operation("pad", with_widths, as_numpy(lambda x, w, mode: np.pad(x, w, PAD_MODES[mode])), MANY),
    Operation("tril", with_diagonal, triangle(np.tril)),
    Operation("triu", with_diagonal, triangle(np.triu)),
    Operation("diff", with_axis, as_numpy(lambda x, axis: np.diff(x, axis=axis)), MANY),
    Operation("gradient", gradient_operands, gradient, MANY),
]
