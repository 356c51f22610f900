"""Reductions, scans and sorts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from . import departures
from .draw import ANYTHING, SUMMABLE, Draw, Fill, factors, spread
from .dtypes import F64, DType, Kind, Values, widened
from .model import Arguments, Expected, Operand, exactly
from .operation import Operation, Reference, as_numpy, each_dtype

Fold = Callable[..., Values]
Axes = tuple[int, ...] | None

# Pairwise summation, NumPy's included, adds this many values in a row at the tree's leaves.
LEAF = 16
# For the statistics, which overflow only if their result does.
ANY_SIZE = (*SUMMABLE, spread)


def over_axes(fills: Sequence[Fill], draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(huge=0.08), fills)
    return x, draw.axes(len(x.shape)), draw.chance(0.3)


def along_axis(fills: Sequence[Fill], draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(min_rank=1, huge=0.08), fills)
    return x, draw.axis(len(x.shape))


def with_ddof(draw: Draw, dtype: DType) -> Arguments:
    ddof = draw.pick((0, 0, 1, 1, 3))
    # With no degree of freedom left, whether tiny squares underflow would decide NaN or infinity.
    return *over_axes(ANY_SIZE if ddof <= 1 else SUMMABLE, draw, dtype), ddof


def reducing(function: Fold) -> Fold:
    """`function` with its arguments in the order of a case."""
    return lambda x, axes, keeps, **options: function(x, axis=axes, keepdims=keeps, **options)


def pairwise_error(dtype: DType, x: Operand) -> float:
    """The error of a pairwise sum in `dtype`, relative to the sum of the magnitudes."""
    return (LEAF + math.log2(max(x.values.size, 1))) * dtype.roundoff


def magnitudes(values: Values) -> Values:
    """Without NaNs and infinities, which would excuse any error in a number's other part."""
    return np.abs(np.nan_to_num(widened(values), nan=0, posinf=0, neginf=0))


def total(fold: Fold, is_product: bool = False) -> Reference:
    def reference(x: Operand, *where: object) -> Expected:
        dtype = departures.total_dtype(x.dtype)
        if dtype.is_exact:
            return exactly(fold(x.values, *where, dtype=dtype.numpy))
        values, inner = np.asarray(fold(widened(x.values), *where)), departures.accumulator(dtype)
        if is_product:
            # Each factor rounds once, or a complex one thrice, whatever the order.
            count = np.abs(fold(np.full(x.shape, 1 + np.longdouble(3 * inner.roundoff)), *where))
            error = (count - 1) * np.abs(values)
        else:
            error = pairwise_error(inner, x) * fold(magnitudes(x.values), *where)
        return Expected(dtype, values, error + dtype.ulp(values) / 2)

    return reference


def statistic(function: Fold, scale: Fold | None = None) -> Reference:
    """Computed in F64 and rounded once. The sum's error is relative to `scale`, or the result."""

    def reference(x: Operand, axes: Axes, keeps: bool, ddof: int | None = None) -> Expected:
        dtype = departures.inexact(x.dtype)
        wide = departures.without_needless_overflow(departures.with_every_bit(x, dtype))
        options = {} if ddof is None else {"ddof": ddof}
        values = np.asarray(function(wide, axis=axes, keepdims=keeps, **options))
        size = scale(magnitudes(wide), axis=axes, keepdims=keeps) if scale else np.abs(values)
        dtype = dtype if np.iscomplexobj(values) else dtype.real
        error = pairwise_error(F64, x) * size
        return Expected(dtype, values, error + dtype.ulp(magnitudes(values)) / 2)

    return reference


def deviation(function: Fold, power: int) -> Reference:
    """`var` and `std`. An error in the mean shifts every deviation, even where all should be 0."""

    def reference(x: Operand, axes: Axes, keeps: bool, ddof: int) -> Expected:
        expected = statistic(function)(x, axes, keeps, ddof)
        shift = 2 * pairwise_error(F64, x) * np.mean(magnitudes(x.values), axes, keepdims=keeps)
        # Subnormal terms are rounded before they are added.
        underflow = 2 * F64.ulp(0.0)
        return replace(expected, tolerance=expected.tolerance + shift**power + underflow)

    return reference


def median(x: Operand, axes: Axes, keeps: bool) -> Expected:
    dtype = departures.inexact(x.dtype)
    wide = departures.without_needless_overflow(departures.with_every_bit(x, dtype))
    values = departures.median(wide, axes, keeps)
    return Expected(dtype, values, dtype.ulp(values) * 0.501)


def unique(x: Operand) -> Expected:
    # Asked for positions, NumPy sorts stably, which settles which zero and which NaN stays.
    return exactly(np.unique(x.values, return_index=True)[0], x.dtype)


def extremes(function: Fold) -> Reference:
    return as_numpy(departures.with_ordered_zeros(function))


def extremum(function: Fold) -> Reference:
    def reference(x: Operand, axes: Axes, keeps: bool) -> Expected:
        expected = extremes(reducing(departures.in_row_major_order(function)))(x, axes, keeps)
        if x.dtype.kind != Kind.COMPLEX:
            return expected
        # Complex numbers that differ only in the sign of a zero are tied, so either may be chosen.
        return replace(expected, tolerance=0.0)

    return reference


MANY = each_dtype(20)
summed, any_size, multiplied, anything = (
    partial(over_axes, fills) for fills in (SUMMABLE, ANY_SIZE, [factors], ANYTHING)
)
any_line = partial(along_axis, ANYTHING)

OPERATIONS = [
    Operation("sum", summed, total(reducing(np.sum)), MANY),
    Operation("prod", multiplied, total(reducing(np.prod), is_product=True), MANY),
    Operation("mean", any_size, statistic(departures.mean, scale=np.mean), MANY),
    Operation("var", with_ddof, deviation(np.var, power=2), MANY),
    Operation("std", with_ddof, deviation(np.std, power=1), MANY),
    Operation("norm", any_size, statistic(np.linalg.vector_norm), MANY),
    Operation("median", any_size, median, MANY),
    Operation("min", anything, extremum(np.min), MANY),
    Operation("max", anything, extremum(np.max), MANY),
    Operation("all", anything, as_numpy(reducing(np.all)), MANY),
    Operation("any", anything, as_numpy(reducing(np.any)), MANY),
    Operation("count_nonzero", anything, as_numpy(reducing(np.count_nonzero)), MANY),
    Operation("argmin", anything, as_numpy(departures.search(np.argmin)), MANY),
    Operation("argmax", anything, as_numpy(departures.search(np.argmax)), MANY),
    Operation("cumsum", partial(along_axis, SUMMABLE), total(np.cumsum), MANY),
    Operation("cumprod", partial(along_axis, [factors]), total(np.cumprod, is_product=True), MANY),
    Operation("cummin", any_line, extremes(np.minimum.accumulate), MANY),
    Operation("cummax", any_line, extremes(np.maximum.accumulate), MANY),
    Operation("sort", any_line, as_numpy(partial(np.sort, stable=True)), MANY),
    Operation("argsort", any_line, as_numpy(partial(np.argsort, stable=True)), MANY),
    Operation("unique", lambda draw, dtype: (draw.array(dtype),), unique, MANY),
]
