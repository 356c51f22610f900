"""`softmax` and `logsumexp`, as `scipy.special` defines them, in long doubles."""

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import ANYTHING, Fill, moderate
from .dtypes import DType, Values, roundoff, ulp, widened
from .elementwise import COMPLEX_ULPS, ULPS
from .folds import MANY, Axes, along_axis, over_axes, pairwise_error, primitive
from .model import Expected
from .operation import Operation


def fills_for(dtype: DType) -> tuple[Fill, ...]:
    return (moderate,) if dtype.kind == "c" else ANYTHING


def peaks_and_gaps(x: Values, axes: Axes) -> tuple[DType, Values, Values]:
    """The dtype of the result, the greatest real parts, and the values less those."""
    (x,) = departures.promoted(x, in_floats=True)
    values = widened(x)
    peaks = np.max(values.real, axes, keepdims=True, initial=-np.inf)
    return x.dtype, peaks, values - peaks


def term_errors(dtype: DType, gaps: Values) -> Values:
    """What each exponential may add to the error of their sum. It magnifies its gap's rounding."""
    inner = departures.accumulator(dtype)
    ulps = COMPLEX_ULPS if inner.kind == "c" else ULPS
    relative = roundoff(inner) * np.abs(gaps.real) + pairwise_error(inner, gaps)
    return np.nan_to_num(relative * np.exp(gaps.real)) + ulps * ulp(inner, np.exp(gaps.real))


def softmax(x: Values, axis: int) -> Expected:
    dtype, _, gaps = peaks_and_gaps(x, (axis,))
    errors, total = term_errors(dtype, gaps), np.sum(np.exp(gaps), axis, keepdims=True)
    values = np.exp(gaps) / total
    error = (errors + np.abs(values) * np.sum(errors, axis, keepdims=True)) / np.abs(total)
    return Expected(dtype, values, error + ulp(dtype, values) / 2)


def logsumexp(x: Values, axes: Axes, keeps: bool) -> Expected:
    def total(terms: Values) -> Values:
        return np.sum(terms, axes, keepdims=keeps)

    dtype, peaks, gaps = peaks_and_gaps(x, axes)
    # The terms that are exactly 1 are counted apart, and have no error.
    peak, is_one = total(peaks), gaps == 0
    excess = total(np.where(is_one, 0, np.exp(gaps))) + (total(is_one) - 1)
    growth = np.log1p(excess)
    values = np.asarray(np.where(np.isfinite(peak), peak + growth, peak))
    error = total(np.where(is_one, 0, term_errors(dtype, gaps))) / np.abs(1 + excess)
    roundings = 2 * ULPS * ulp(departures.accumulator(dtype), growth) + ulp(dtype, values)
    return Expected(dtype, values, np.where(np.isfinite(peak), error + roundings, 0))


OPERATIONS = [
    Operation("softmax", lambda d, t: along_axis(fills_for(t), d, t), MANY, _core.softmax, softmax),
    Operation(
        "logsumexp",
        lambda d, t: over_axes(fills_for(t), d, t),
        MANY,
        primitive("logsumexp"),
        logsumexp,
    ),
]
