"""`softmax` and `logsumexp`, as `scipy.special` defines them, in long doubles."""

import numpy as np

from . import departures
from .draw import ANYTHING, Fill, moderate
from .dtypes import DType, Kind, Values, widened
from .elementwise import COMPLEX_ULPS, ULPS
from .folds import MANY, Axes, along_axis, over_axes, pairwise_error
from .model import Expected, Operand
from .operation import Operation


def fills_for(dtype: DType) -> tuple[Fill, ...]:
    return (moderate,) if dtype.kind == Kind.COMPLEX else ANYTHING


def peaks_and_gaps(x: Operand, axes: Axes) -> tuple[Values, Values]:
    """The greatest real parts, and the values less those."""
    values = widened(departures.converted(x, departures.inexact(x.dtype)))
    peaks = np.max(values.real, axes, keepdims=True, initial=-np.inf)
    return peaks, values - peaks


def term_errors(x: Operand, gaps: Values) -> Values:
    """What each exponential may add to the error of their sum. It magnifies its gap's rounding."""
    inner = departures.accumulator(departures.inexact(x.dtype))
    ulps = COMPLEX_ULPS if inner.kind == Kind.COMPLEX else ULPS
    relative = inner.roundoff * np.abs(gaps.real) + pairwise_error(inner, x)
    return np.nan_to_num(relative * np.exp(gaps.real)) + ulps * inner.ulp(np.exp(gaps.real))


def softmax(x: Operand, axis: int) -> Expected:
    dtype, (_, gaps) = departures.inexact(x.dtype), peaks_and_gaps(x, (axis,))
    errors, total = term_errors(x, gaps), np.sum(np.exp(gaps), axis, keepdims=True)
    values = np.exp(gaps) / total
    error = (errors + np.abs(values) * np.sum(errors, axis, keepdims=True)) / np.abs(total)
    return Expected(dtype, values, error + dtype.ulp(values) / 2)


def logsumexp(x: Operand, axes: Axes, keeps: bool) -> Expected:
    def total(terms: Values) -> Values:
        return np.sum(terms, axes, keepdims=keeps)

    dtype, (peaks, gaps) = departures.inexact(x.dtype), peaks_and_gaps(x, axes)
    # The terms that are exactly 1 are counted apart, and have no error.
    peak, is_one = total(peaks), gaps == 0
    excess = total(np.where(is_one, 0, np.exp(gaps))) + (total(is_one) - 1)
    growth = np.log1p(excess)
    values = np.asarray(np.where(np.isfinite(peak), peak + growth, peak))
    error = total(np.where(is_one, 0, term_errors(x, gaps))) / np.abs(1 + excess)
    roundings = 2 * ULPS * departures.accumulator(dtype).ulp(growth) + dtype.ulp(values)
    return Expected(dtype, values, np.where(np.isfinite(peak), error + roundings, 0))


OPERATIONS = [
    Operation("softmax", lambda d, t: along_axis(fills_for(t), d, t), softmax, MANY),
    Operation("logsumexp", lambda d, t: over_axes(fills_for(t), d, t), logsumexp, MANY),
]
