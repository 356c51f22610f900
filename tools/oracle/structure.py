"""Creation, views, memory order, rearranging and differences."""

from dataclasses import replace
from math import prod

from . import departures
from .draw import SHORT, Draw
from .dtypes import DTYPES, DType, Values, is_exact, rounded, widened
from .model import Arguments, Expected, Function, Operand, exactly
from .operation import each_dtype, shared


def alone(draw: Draw, dtype: DType) -> Arguments:
    return (draw.array(dtype),)


def with_axis(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(min_rank=1)
    return draw.array(dtype, shape), draw.axis(len(shape))


def with_diagonal(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(min_rank=1)
    # A vector stands for a square.
    return draw.array(dtype, (shape[0] % 70,) if len(shape) == 1 else shape), draw.between(-9, 9)


def length(draw: Draw) -> int:
    return draw.pick((0, 1, 2, *draw.shape(1, 1)))


def span(draw: Draw, dtype: DType) -> Arguments:
    low = 0 if dtype.kind == "u" else -1000
    return draw.between(low, 1000) / 10, draw.between(low, 1000) / 10, length(draw), dtype


def with_new_shape(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    lengths = list(x.shape if draw.chance(0.7) else draw.shuffled(x.shape))
    start = draw.between(0, len(lengths))
    end = draw.between(start, len(lengths))
    merged = prod(lengths[start:end]) + draw.chance(0.05)
    factor = draw.pick([n for n in SHORT if merged % n == 0])
    lengths[start:end] = [factor, merged // factor] if draw.chance(0.5) else [merged]
    if draw.chance(0.4):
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


def viewed(function: Function, *arguments: object) -> Expected:
    """The same strides too."""
    view = function(*arguments)
    return replace(exactly(view), strides=view.strides)


def pieces(draw: Draw, dtype: DType, is_concat: bool) -> Arguments:
    shape = draw.shape(min_rank=is_concat, huge=0.02)
    axis = draw.axis(len(shape) + (not is_concat))

    def piece() -> Operand:
        lengths = list(shape)
        if is_concat and draw.chance(0.7):
            lengths[axis % len(shape)] = draw.between(0, shape[axis % len(shape)] + 2)
        if draw.mistake(ValueError, 0.02):
            lengths.append(1) if len(lengths) < 8 else lengths.pop()
        return draw.array(dtype if draw.chance(0.85) else draw.pick(DTYPES), tuple(lengths))

    return [piece() for _ in range(draw.pick((0, 1, 2, 2, 2, 3, 3, 3, 4, 9)))], axis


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
    return draw.array(dtype, shape), widths, draw.pick(("constant", "edge", "reflect", "wrap"))


def gradient(function: Function, x: Values, axis: int) -> Expected:
    dtype = function(x, axis).dtype
    # Integers are subtracted before they are rounded.
    return exactly(
        rounded(dtype, departures.gradient(widened(x) if is_exact(x.dtype) else x, axis))
    )


FEW, SOME, MANY = map(each_dtype, (3, 6, 12))

OPERATIONS = [
    *(shared(name, lambda d, t: (d.shape(), t), FEW) for name in ("zeros", "ones")),
    *(shared(name, alone, FEW) for name in ("zeros_like", "ones_like")),
    shared("full", lambda d, t: (d.shape(), d.scalar(t)), FEW),
    shared("arange", lambda d, t: (length(d), t), SOME, lambda np, n, t: np.arange(n, dtype=t)),
    shared("linspace", span, SOME, lambda np, a, b, n, t: np.linspace(a, b, n, dtype=t)),
    shared("eye", lambda d, t: (length(d) % 300, t), FEW, lambda np, n, t: np.eye(n, dtype=t)),
    shared("asarray", lambda d, t: (d.scalar(t),), FEW),
    shared("matrix_transpose", alone, FEW, judge=viewed),
    shared("transpose", with_permutation, SOME, judge=viewed),
    shared("reshape", with_new_shape, MANY, judge=viewed),
    shared("ravel", alone, SOME),
    shared("broadcast_to", with_wider_shape, SOME, judge=viewed),
    shared("squeeze", with_short_axis, FEW, judge=viewed),
    shared("expand_dims", with_new_axis, FEW, judge=viewed),
    shared("flip", with_axis, SOME, judge=viewed),
    shared("linalg.diagonal", alone, SOME, judge=viewed),
    shared("copy", lambda d, t: (d.array(t), d.pick("CFA")), MANY, judge=viewed),
    shared("flags", alone, MANY, lambda np, x: (x.flags.c_contiguous, x.flags.f_contiguous)),
    shared("concatenate", lambda d, t: pieces(d, t, True), MANY),
    shared("stack", lambda d, t: pieces(d, t, False), MANY),
    shared("tile", with_repeats, MANY),
    shared("repeat", with_count, MANY),
    shared("roll", with_shift, MANY),
    shared("pad", with_widths, MANY),
    *(shared(name, with_diagonal, SOME) for name in ("tril", "triu")),
    shared("diff", with_axis, MANY, lambda np, x, axis: np.diff(x, axis=axis)),
    shared(
        "gradient",
        with_axis,
        each_dtype(12, DTYPES[1:]),
        lambda np, x, axis: np.gradient(x, axis=axis),
        gradient,
    ),
]
