"""Reductions, scans and sorts."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import (
    ANYTHING,
    SUMMABLE,
    Draw,
    Fill,
    factors,
    spread,
)
from .dtypes import (
    F64,
    DType,
    Values,
    is_exact,
    magnitudes,
    roundoff,
    ulp,
    widened,
)
from .model import Arguments, Expected, Function, Library, exactly
from .operation import Operation, Reference, each_dtype, exact, shared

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


def over_one_or_all(draw: Draw, dtype: DType) -> Arguments:
    x, axis = along_axis(ANYTHING, draw, dtype)
    return x, None if draw.chance(0.3) else axis, draw.chance(0.3)


def reduction(name: str, draw: Callable[..., Arguments], judge: Reference = exact) -> Operation:
    def call(np: Library, x: Values, axes: Axes, keeps: bool, *ddof: int) -> Values:
        options = {"ddof": ddof[0]} if ddof else {}
        return operator.attrgetter(name)(np)(x, axis=axes, keepdims=keeps, **options)

    return shared(name, draw, MANY, call, judge)


def primitive(name: str) -> Function:
    """One of the library's reductions, which takes its axes listed."""
    fold = getattr(_core, name)
    return lambda x, axes, keeps: fold(x, range(x.ndim) if axes is None else axes, keeps)


def pairwise_error(dtype: DType, x: Values) -> float:
    """The error of a pairwise sum in `dtype`, relative to the sum of the magnitudes."""
    return (LEAF + math.log2(max(x.size, 1))) * roundoff(dtype)


def total(fold: Function, x: Values, *where: object, is_product: bool = False) -> Expected:
    if is_exact(x.dtype):
        return exactly(fold(x, *where))
    values, inner = np.asarray(fold(widened(x), *where)), departures.accumulator(x.dtype)
    if is_product:
        # Each factor rounds once, or a complex one thrice, whatever the order.
        count = np.abs(fold(np.full(x.shape, 1 + np.longdouble(3 * roundoff(inner))), *where))
        error = (count - 1) * np.abs(values)
    else:
        error = pairwise_error(inner, x) * fold(magnitudes(x), *where)
    return Expected(x.dtype, values, error + ulp(x.dtype, values) / 2)


def widely(fold: Function, formula: Function, x: Values, *rest: object) -> tuple[DType, Values]:
    """NumPy's dtype, and the formula's values."""
    dtype = fold(np.ones((), x.dtype), None, False).dtype
    return dtype, np.asarray(formula(departures.without_needless_overflow(x), *rest))


def statistic(fold: Function, x: Values, *rest: object) -> Expected:
    """A sum of squares, computed in F64 and rounded once."""
    dtype, values = widely(fold, fold, x, *rest)
    return Expected(dtype, values, pairwise_error(F64, x) * values + ulp(dtype, values) / 2)


def norm(x: Values, axes: Values, keeps: bool) -> Values:
    return np.linalg.vector_norm(x, axis=axes, keepdims=keeps)


def mean(fold: Function, x: Values, axes: Axes, keeps: bool) -> Expected:
    dtype, values = widely(fold, departures.mean, x, axes, keeps)
    error = pairwise_error(F64, x) * fold(magnitudes(x), axes, keeps)
    return Expected(dtype, values, error + ulp(dtype, magnitudes(values)) / 2)


def deviation(
    power: int, fold: Function, x: Values, axes: Axes, keeps: bool, ddof: int
) -> Expected:
    """`var` and `std`. An error in the mean shifts every deviation, even where all should be 0."""
    expected = statistic(fold, x, axes, keeps, ddof)
    shift = 2 * pairwise_error(F64, x) * np.mean(magnitudes(x), axes, keepdims=keeps)
    # Subnormal terms are rounded before they are added.
    underflow = 2 * ulp(F64, 0.0)
    # With no degree of freedom left, long integers are rounded first, as in NumPy, and may tie.
    is_open = np.isinf(expected.values) & is_exact(x.dtype)
    tolerance = expected.tolerance + shift**power + underflow
    return replace(expected, tolerance=tolerance, excused=lambda actual: is_open & np.isnan(actual))


def median(fold: Function, x: Values, axes: Axes, keeps: bool) -> Expected:
    dtype, values = widely(fold, departures.median, x, axes, keeps)
    return Expected(dtype, values, ulp(dtype, values) * 0.501)


def unique(_: Function, x: Values) -> Expected:
    # Asked for positions, NumPy sorts stably, which settles which zero and which NaN stays.
    return exactly(np.unique(x, return_index=True)[0])


def extremes(fold: Function, x: Values, *where: object) -> Expected:
    return exactly(departures.with_ordered_zeros(fold)(x, *where))


def extremum(fold: Function, x: Values, axes: Axes, keeps: bool) -> Expected:
    expected = extremes(departures.in_row_major_order(fold), x, axes, keeps)
    # Complex numbers that differ only in the sign of a zero are tied, so either may be chosen.
    return replace(expected, tolerance=0.0) if x.dtype.kind == "c" else expected


MANY = each_dtype(20)
summed, any_size, multiplied, anything = (
    partial(over_axes, fills) for fills in (SUMMABLE, ANY_SIZE, [factors], ANYTHING)
)
any_line = partial(along_axis, ANYTHING)
of_factors = partial(total, is_product=True)

OPERATIONS = [
    reduction("sum", summed, total),
    reduction("prod", multiplied, of_factors),
    reduction("mean", any_size, mean),
    reduction("var", with_ddof, partial(deviation, 2)),
    reduction("std", with_ddof, partial(deviation, 1)),
    Operation("norm", any_size, MANY, primitive("norm"), partial(statistic, norm)),
    reduction("median", any_size, median),
    *(reduction(name, anything, extremum) for name in ("min", "max")),
    *(reduction(name, anything) for name in ("all", "any", "count_nonzero")),
    *(reduction(name, over_one_or_all) for name in ("argmin", "argmax")),
    shared("cumsum", partial(along_axis, SUMMABLE), MANY, judge=total),
    shared("cumprod", partial(along_axis, [factors]), MANY, judge=of_factors),
    shared("minimum.accumulate", any_line, MANY, judge=extremes),
    shared("maximum.accumulate", any_line, MANY, judge=extremes),
    shared("sort", any_line, MANY, lambda np, x, axis: np.sort(x, axis, stable=True)),
    shared("argsort", any_line, MANY, lambda np, x, axis: np.argsort(x, axis, stable=True)),
    shared("unique", lambda draw, dtype: (draw.array(dtype),), MANY, judge=unique),
]
