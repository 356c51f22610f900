"""True values, from MPFR, and how far a result is from them."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from oracle.dtypes import DType, Values, ulp, widened

# It has no type annotations.
gmpy2: Any = importlib.import_module("gmpy2")
# The 64 bits of a long double resolve 0.0005 ulp of F64. Truncating keeps a value in its binade.
mp: Any = gmpy2.context(precision=64, round=gmpy2.RoundToZero)

Formula = Callable[..., Any]


def true_values(formula: Formula, arguments: Values) -> Values:
    """`formula` of each column of `arguments`, as long doubles."""

    def split(value: object) -> tuple[float, float, int]:
        exponent, fraction = mp.frexp(value)
        high = float(fraction)
        return high, float(mp.sub(fraction, high)), exponent

    high, low, exponent = np.array([*map(split, map(formula, *arguments.tolist()))]).T
    fraction = np.where(np.isfinite(high) & (high != 0), widened(high) + low, high)
    # Far beyond F64's range, and within a long double's.
    return np.ldexp(fraction, exponent.clip(-4000, 4000).astype(int))


def errors(dtype: DType, got: Values, true: Values, scale: Values, special: Values) -> Values:
    """In ulps of `true`, or of `scale` where that is larger.

    The error is infinite for a wrong NaN or a zero of the wrong sign, and for anything but the
    nearest number where the true value is 0 or infinite or the arguments are `special`.
    """
    beyond = np.ldexp(np.longdouble(1), np.finfo(dtype).maxexp)
    # An overflow stands for every number from the one after the largest.
    overflowed = np.copysign(np.maximum(beyond, np.abs(true)), got)
    distance = np.abs(np.where(np.isinf(got), overflowed, got) - true)
    ulps = np.where(got == true, 0, distance / ulp(dtype, np.maximum(np.abs(true), scale)))

    wrong = (special & (ulps > 0.5)) | ((true == 0) & (got != 0)) | np.isnan(ulps)
    wrong |= (got == 0) & (np.signbit(got) != np.signbit(true)) & (scale == 0)
    return np.where(np.isnan(got) & np.isnan(true), 0, np.where(wrong, np.inf, ulps)).astype(float)
