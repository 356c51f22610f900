"""Searches, histograms and ranks."""

import math
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from arrayfuse import _core

from . import departures
from .draw import (
    ANYTHING,
    SUMMABLE,
    Draw,
    Fill,
    moderate,
    ties,
)
from .dtypes import (
    BOOL,
    C32,
    DTYPES,
    F16,
    F64,
    I64,
    INTEGERS,
    U64,
    DType,
    Values,
    is_exact,
    rounded,
    ulp,
    widened,
)
from .folds import MANY, Axes, over_axes
from .indexing import add_at, added
from .model import Arguments, Expected, Function, Operand, Shape, exactly
from .operation import PAIRS, Operation, each_dtype, exact, shared, twins

REALS = tuple(dtype for dtype in DTYPES if dtype.kind != "c")
RANGES = ((0.0, 1.0), (-2.5, 2.5), (-0.3, 0.7), (-100.0, 100.0), (3.0, 3.0), (1000.0, 1001.1))
FRACTIONS = (0.0, 0.1, 0.25, 1 / 3, 0.5, 0.9, 0.999, 1.0)


def sorted_line(draw: Draw, dtype: DType, fills: tuple[Fill, ...]) -> Operand:
    return draw.view(np.sort(draw.values(dtype, draw.shape(1, 1), fills)))


def with_table(draw: Draw, of_table: DType, of_values: DType) -> Arguments:
    # One fill for both, so that many values are in the table.
    fills = (draw.pick(ANYTHING),)
    values = draw.values(of_values, draw.shape(), fills)
    if draw.chance(0.3):
        values = np.sort(values, axis=None).reshape(values.shape)
    return sorted_line(draw, of_table, fills), draw.view(values), draw.pick(("left", "right"))


def ordinary(dtype: DType) -> tuple[Fill, ...]:
    """Values that an F64 holds. `interp` subtracts integers before it rounds them, unlike NumPy."""
    if dtype == U64:
        return (lambda rng, _, count: rng.integers(0, 100, count),)
    return moderate, ties


def with_knots(draw: Draw, of_x: DType, of_values: DType) -> Arguments:
    of_knots = draw.pick((of_x, draw.pick(REALS)))
    knots = sorted_line(draw, of_knots, ordinary(of_knots))
    shape = (knots.shape[0] + draw.mistake(ValueError, 0.03),)
    fills = ordinary(of_x) if is_exact(of_x) else ANYTHING
    return draw.array(of_x, None, fills), knots, draw.array(of_values, shape, SUMMABLE)


def with_bins(draw: Draw, dtype: DType, of_weights: DType | None = None) -> Arguments:
    # Of no values, NumPy looks at no weights.
    shape = (draw.shape(1, 1)[0] or int(of_weights is not None),)
    length = draw.pick((0, 1, 2, 7, 100, 5000))
    numbers = np.array(
        draw.rng.integers(0, min(length + draw.between(1, 3), 2 if dtype == BOOL else 128), shape)
    )
    if numbers.size and dtype.kind == "i" and draw.mistake(ValueError, 0.1):
        numbers.flat[draw.between(0, numbers.size - 1)] = -1
    return draw.view(rounded(dtype, numbers)), weights_for(draw, of_weights, shape), length


def weights_for(draw: Draw, dtype: DType | None, shape: Shape) -> Operand | None:
    if dtype is None:
        return None
    if dtype.kind == "c":
        draw.mistakes.append(TypeError)
    return draw.array(dtype, (*shape[1:], 6) if draw.mistake(ValueError, 0.03) else shape, SUMMABLE)


def with_range(draw: Draw, dtype: DType, of_weights: DType | None = None) -> Arguments:
    shape, bins, (low, high) = draw.shape(), draw.pick((1, 2, 3, 10, 49, 1000)), draw.pick(RANGES)
    values = draw.values(dtype, shape)
    if dtype.kind == "f" and draw.chance(0.6):
        # On the edges, and just beside them.
        edges = draw.rng.choice(np.linspace(low, high, bins + 1), shape)
        values = rounded(dtype, edges + ulp(dtype, edges) * draw.rng.integers(-1, 2, shape))
    if draw.mistake(ValueError, 0.05):
        bins, high = draw.pick(((0, high), (bins, low - 1), (bins, float("inf"))))
    return draw.view(values), weights_for(draw, of_weights, shape), bins, low, high


def real(function: Function, *arguments: Values) -> Expected | list[Expected]:
    departures.check_real(*arguments, error=NotImplementedError)
    return exact(function, *arguments)


def interp(_: Function, *arguments: Values) -> Expected:
    """Either zero may stand for the other."""
    return replace(exactly(departures.interp(*arguments)), tolerance=0.0)


def totals(numbers: Values, weights: Values, plain: Values) -> Expected:
    """Weights are added as by `add.at`, in the dtype of NumPy's result."""
    return added(partial(add_at, np), np.zeros_like(plain), (numbers,), weights.astype(plain.dtype))


def bincount(function: Function, x: Values, weights: Values, length: int) -> Expected:
    plain = function(x, weights, length)
    return exactly(plain) if weights is None else totals(x.astype(I64), weights, plain)


def histogram(function: Function, x: Values, weights: Values, *bins: object) -> list[Expected]:
    departures.check_real(x, error=NotImplementedError)
    counts, edges = function(x, weights, *bins)
    # In F16, NumPy's guess at a bin can be further out than it corrects. So the edges are searched.
    is_inside = (edges[0] <= x) & (x <= edges[-1])
    numbers = np.searchsorted(edges[1:-1], x[is_inside], "right")
    inside = np.ones(numbers.shape) if weights is None else weights[is_inside]
    is_plain = weights is None and x.dtype != F16
    return [exactly(counts) if is_plain else totals(numbers, inside, counts), exactly(edges)]


def with_k(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(min_rank=1, huge=0.3))
    axis = int(np.argmax(x.shape)) if draw.chance(0.6) else draw.axis(len(x.shape))
    length = x.shape[axis % len(x.shape)]
    k = min(draw.pick((0, 1, 2, 5, 40, length // 3, length)), length)
    return x, length + 1 if draw.mistake(ValueError, 0.03) else k, axis


def top_k(x: Values, k: int, axis: int) -> list[Expected]:
    length = x.shape[normalize_axis_index(axis, x.ndim)]
    if k > length:
        raise ValueError("the axis is too short")
    falling = length - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    positions = np.take(falling, np.arange(k), axis)
    return [exactly(np.take_along_axis(x, positions, axis)), exactly(positions)]


def with_fractions(draw: Draw, dtype: DType) -> Arguments:
    def fraction() -> float:
        return draw.pick((-0.1, 1.5, math.nan) if draw.mistake(ValueError, 0.03) else FRACTIONS)

    q = [fraction() for _ in range(draw.pick((1, 2, 3, 9)))] if draw.chance(0.3) else fraction()
    return *over_axes(ANYTHING, draw, dtype), q


def quantile(
    function: Function, x: Values, axes: Axes, keeps: bool, q: float | list[float]
) -> Expected:
    # NumPy refuses booleans, which the package takes for integers.
    dtype, wide = function(np.ones(2, x.dtype) + np.uint8(0), None, False, q).dtype, widened(x)
    values = departures.quantile(wide, q, axes, keeps)
    # The fractions have an axis on the way, even if there is only one.
    departures.check_rank(np.sum(x, axes)[None])
    # The interpolation is in F64, between two values of which neither is larger than these.
    sizes = np.max(np.abs(wide), axes, keepdims=keeps, initial=0, where=np.isfinite(wide))
    return Expected(dtype, values, ulp(dtype, values) * 0.501 + 2 * ulp(F64, sizes))


COUNTED = (*INTEGERS, BOOL)

OPERATIONS = [
    shared("searchsorted", with_table, [*twins(8), *PAIRS], judge=real),
    shared(
        "interp",
        with_knots,
        [*twins(8), *PAIRS],
        judge=interp,
    ),
    shared(
        "bincount",
        with_bins,
        [*each_dtype(10, COUNTED), (F64,), (C32,), *product(COUNTED, DTYPES)],
        judge=bincount,
    ),
    shared(
        "histogram",
        with_range,
        [*MANY, *PAIRS],
        lambda np, x, weights, bins, *range: np.histogram(x, bins, range, weights=weights),
        histogram,
    ),
    Operation("top_k", with_k, MANY, _core.top_k, top_k),
    shared(
        "quantile",
        with_fractions,
        each_dtype(30),
        lambda np, x, axes, keeps, q: np.quantile(x, q, axes, keepdims=keeps),
        quantile,
    ),
]
