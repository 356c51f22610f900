"""Searches, histograms and ranks."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import departures
from .draw import ANYTHING, SUMMABLE, Draw, Fill, moderate, ties
from .dtypes import (
    BF16,
    BOOL,
    C32,
    DTYPES,
    F16,
    F64,
    I64,
    INTEGERS,
    U64,
    DType,
    Kind,
    Values,
    from_parts,
    widened,
)
from .folds import MANY, Axes, over_axes
from .indexing import scatter_add
from .model import Arguments, Expected, Operand, Refusal, Shape, exactly
from .operation import PAIRS, Operation, each_dtype, twins

REALS = tuple(dtype for dtype in DTYPES if dtype.kind != Kind.COMPLEX)
RANGES = ((0.0, 1.0), (-2.5, 2.5), (-0.3, 0.7), (-100.0, 100.0), (3.0, 3.0), (1000.0, 1001.1))
FRACTIONS = (0.0, 0.1, 0.25, 1 / 3, 0.5, 0.9, 0.999, 1.0)


def sorted_line(draw: Draw, dtype: DType, fills: tuple[Fill, ...]) -> Operand:
    return draw.view(dtype, np.sort(draw.values(dtype, draw.shape(1, 1), fills)))


def with_table(draw: Draw, of_table: DType, of_values: DType) -> Arguments:
    # One fill for both, so that many values are in the table.
    fills = (draw.pick(ANYTHING),)
    values = draw.values(of_values, draw.shape(), fills)
    if draw.chance(0.3):
        values = np.sort(values, axis=None).reshape(values.shape)
    return sorted_line(draw, of_table, fills), draw.view(of_values, values), draw.chance(0.5)


def searchsorted(table: Operand, values: Operand, is_right: bool) -> Expected:
    departures.check_real(table, values)
    return exactly(np.searchsorted(table.values, values.values, "right" if is_right else "left"))


def ordinary(dtype: DType) -> tuple[Fill, ...]:
    """Values that an F64 holds. `interp` subtracts integers before it rounds them, unlike NumPy."""
    if dtype == U64:
        return (lambda rng, _, count: rng.integers(0, 100, count),)
    return moderate, ties


def with_knots(draw: Draw, of_x: DType, of_values: DType) -> Arguments:
    of_knots = draw.pick((of_x, draw.pick(REALS)))
    knots = sorted_line(draw, of_knots, ordinary(of_knots))
    shape = (knots.shape[0] + draw.mistake("Shape", 0.03),)
    fills = ordinary(of_x) if of_x.is_exact else ANYTHING
    return draw.array(of_x, None, fills), knots, draw.array(of_values, shape, SUMMABLE)


def interp(x: Operand, knots: Operand, values: Operand) -> Expected:
    departures.check_real(x, knots)
    if not knots.values.size:
        raise Refusal("Shape", reason="there are no knots")
    dtype = departures.interpolated_dtype(x, knots, values)
    real, imag = (
        np.interp(x.values, knots.values, part) for part in (values.values.real, values.values.imag)
    )
    return Expected(
        dtype, dtype.rounded(from_parts(real, imag) if dtype.kind == Kind.COMPLEX else real), 0.0
    )


def with_bins(draw: Draw, dtype: DType, of_weights: DType | None = None) -> Arguments:
    shape, length = draw.shape(), draw.pick((0, 1, 2, 7, 100, 5000))
    numbers = np.array(
        draw.rng.integers(0, min(max(length, 1), 2 if dtype == BOOL else 128), shape)
    )
    if numbers.size and draw.mistake("Index", 0.1):
        numbers.flat[draw.between(0, numbers.size - 1)] = draw.pick((-1, length))
    return draw.view(dtype, dtype.rounded(numbers)), *weights_for(draw, of_weights, shape), length


def weights_for(draw: Draw, dtype: DType | None, shape: Shape) -> list[Operand]:
    if dtype is None:
        return []
    return [draw.array(dtype, (*shape[1:], 6) if draw.mistake("Shape", 0.03) else shape, SUMMABLE)]


def bin_numbers(x: Operand, length: int) -> Values:
    if not x.dtype.is_exact:
        raise Refusal("DType", reason="only integers are counted")
    numbers = x.values.ravel().astype(np.int64)
    if ((numbers < 0) | (numbers >= length)).any():
        raise Refusal("Index", reason="a value has no bin")
    return numbers


def bincount(x: Operand, length: int) -> Expected:
    return exactly(np.bincount(bin_numbers(x, length), minlength=length))


def totals(numbers: Values, weights: Values, dtype: DType, length: int) -> Expected:
    """NumPy adds weights one after another in F64. Ours are added as by `scatter_add`."""
    zeros = Operand.whole(dtype, np.zeros(length, dtype.numpy))
    return scatter_add(zeros, Operand.whole(I64, numbers), Operand.whole(dtype, weights), 0)


def flat_weights(x: Operand, weights: Operand) -> Values:
    if weights.shape != x.shape:
        raise Refusal("Shape", reason="the weights have another shape")
    return weights.values.ravel()


def bincount_weighted(x: Operand, weights: Operand, length: int) -> Expected:
    return totals(bin_numbers(x, length), flat_weights(x, weights), weights.dtype, length)


def with_range(draw: Draw, dtype: DType, of_weights: DType | None = None) -> Arguments:
    shape, bins, (low, high) = draw.shape(), draw.pick((1, 2, 3, 10, 49, 1000)), draw.pick(RANGES)
    values = draw.values(dtype, shape)
    if dtype.kind == Kind.FLOAT and draw.chance(0.6):
        # On the edges, and just beside them.
        edges = draw.rng.choice(np.linspace(low, high, bins + 1), shape)
        values = dtype.rounded(edges + dtype.ulp(edges) * draw.rng.integers(-1, 2, shape))
    if draw.mistake("Shape", 0.05):
        bins, high = draw.pick(((0, high), (bins, low - 1), (bins, float("inf"))))
    return draw.view(dtype, values), *weights_for(draw, of_weights, shape), bins, low, high


def bin_edges(x: Operand, bins: int, low: float, high: float) -> Values:
    departures.check_real(x)
    edges = departures.inexact(x.dtype).rounded(np.histogram_bin_edges([], bins, (low, high)))
    if (edges[:-1] >= edges[1:]).any():
        raise Refusal("Shape", reason="two edges are equal")
    return edges


def histogram(x: Operand, bins: int, low: float, high: float) -> Expected:
    edges = bin_edges(x, bins, low, high)
    # NumPy has no BF16, and in F16 its guess at a bin can be further out than it corrects.
    if x.dtype in (F16, BF16):
        return exactly(np.histogram(x.values.astype(float), edges.astype(float))[0])
    return exactly(np.histogram(x.values, bins, (low, high))[0])


def histogram_weighted(
    x: Operand, weights: Operand, bins: int, low: float, high: float
) -> Expected:
    edges, values = bin_edges(x, bins, low, high), x.values.ravel()
    is_inside = (edges[0] <= values) & (values <= edges[-1])
    numbers = np.searchsorted(edges[1:-1], values[is_inside], "right")
    return totals(numbers, flat_weights(x, weights)[is_inside], weights.dtype, bins)


def with_k(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(min_rank=1, huge=0.3))
    axis = int(np.argmax(x.shape)) if draw.chance(0.6) else draw.axis(len(x.shape))
    length = x.shape[axis % len(x.shape)]
    k = min(draw.pick((0, 1, 2, 5, 40, length // 3, length)), length)
    return x, length + 1 if draw.mistake("Shape", 0.03) else k, axis


def top_positions(values: Values, k: int, axis: int) -> Values:
    length = values.shape[normalize_axis_index(axis, values.ndim)]
    if k > length:
        raise Refusal("Shape", reason="the axis is too short")
    falling = length - 1 - np.flip(np.argsort(np.flip(values, axis), axis, stable=True), axis)
    return np.take(falling, np.arange(k), axis)


def top_k(x: Operand, k: int, axis: int) -> Expected:
    return exactly(np.take_along_axis(x.values, top_positions(x.values, k, axis), axis), x.dtype)


def with_fractions(
    choose: Callable[[Draw], float | list[float]], draw: Draw, dtype: DType
) -> Arguments:
    return *over_axes(ANYTHING, draw, dtype), choose(draw)


def fraction(draw: Draw) -> float:
    return draw.pick((-0.1, 1.5, float("nan")) if draw.mistake("Shape", 0.03) else FRACTIONS)


def fractions(draw: Draw) -> list[float]:
    return [fraction(draw) for _ in range(draw.pick((0, 1, 2, 3, 9)))]


def quantile(x: Operand, axes: Axes, keeps: bool, q: float | list[float]) -> Expected:
    departures.check_real(x)
    if not all(0 <= one <= 1 for one in np.atleast_1d(q)):
        raise Refusal("Shape", reason="a fraction is out of range")
    dtype, wide = departures.inexact(x.dtype), widened(x.values)
    values = departures.quantile(wide, q, axes, keeps)
    # The interpolation is in F64, between two values of which neither is larger than these.
    sizes = np.max(np.abs(wide), axes, keepdims=keeps, initial=0, where=np.isfinite(wide))
    return Expected(dtype, values, dtype.ulp(values) * 0.501 + 2 * F64.ulp(sizes))


COUNTED = (*INTEGERS, BOOL)

OPERATIONS = [
    Operation("searchsorted", with_table, searchsorted, [*twins(8), *PAIRS]),
    Operation("interp", with_knots, interp, [*twins(8), *PAIRS]),
    Operation("bincount", with_bins, bincount, [*each_dtype(10, COUNTED), (F64,), (C32,)]),
    Operation("bincount_weighted", with_bins, bincount_weighted, list(product(COUNTED, DTYPES))),
    Operation("histogram", with_range, histogram, MANY),
    Operation("histogram_weighted", with_range, histogram_weighted, PAIRS),
    Operation("top_k", with_k, top_k, each_dtype(10)),
    Operation(
        "top_k_positions",
        with_k,
        lambda x, k, axis: exactly(top_positions(x.values, k, axis)),
        MANY,
    ),
    Operation("quantile", partial(with_fractions, fraction), quantile, MANY),
    Operation("quantiles", partial(with_fractions, fractions), quantile, each_dtype(10)),
]
