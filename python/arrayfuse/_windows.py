"""The windows of spectral analysis, and the Bessel function behind Kaiser's."""

import math
from collections.abc import Sequence

import numpy

from . import _core
from ._base import ArrayLike, cast, operand
from ._core import ndarray, select
from ._ufuncs import cos, exp, maximum, minimum, sqrt

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser"]

# The coefficients of `i0` in `x² / 4`, and of `i0(x) sqrt(2πx) / exp(x)` in `1 / x`.
_NEAR = [1 / math.factorial(k) ** 2 for k in range(36)]
_FAR = [math.comb(2 * k, k) ** 2 * math.factorial(k) / 32**k for k in range(26)]


def _polynomial(coefficients: Sequence[float], x: ndarray) -> ndarray:
    total: ndarray = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return operand(total + coefficients[0])


def i0(x: ArrayLike) -> ndarray:
    """The modified Bessel function of the first kind, of order 0."""
    given = operand(x)
    if given.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    dtype = given.dtype if given.dtype.kind == "f" else numpy.dtype(numpy.float64)
    size = abs(cast(given, numpy.promote_types(dtype, numpy.float32)))
    # Where the series change places, and how many terms each then needs.
    limit, near_terms, far_terms = (20, 36, 26) if dtype == numpy.float64 else (9, 17, 11)
    is_near = size < limit
    # A series that overflowed where it is not chosen would still spoil a derivative.
    small, large = minimum(size, limit + 1), maximum(size, limit - 1)
    near = _polynomial(_NEAR[:near_terms], 0.25 * small * small)
    # The exponential alone overflows before the result does.
    root = exp(0.5 * large)
    far = root * _polynomial(_FAR[:far_terms], 1 / large) / sqrt(2 * math.pi * large) * root
    return cast(select(is_near, near, far), dtype)


def _span(length: float) -> ndarray:
    """The positions of a window's points, from -1 to 1. A lone one is in the middle."""
    steps = 2 * _core.arange(max(int(length), 0), numpy.float64, None)
    span: ndarray = (steps + (1 - length)) / (length - 1 or 1)
    return span


def bartlett(M: float) -> ndarray:
    """A triangle of `M` points, with zeros at its ends."""
    return operand(1 - abs(_span(M)))


def hanning(M: float) -> ndarray:
    """A raised cosine of `M` points, with zeros at its ends."""
    return operand(0.5 + 0.5 * cos(math.pi * _span(M)))


def hamming(M: float) -> ndarray:
    """A raised cosine of `M` points, with 0.08 at its ends."""
    return operand(0.54 + 0.46 * cos(math.pi * _span(M)))


def blackman(M: float) -> ndarray:
    """A sum of two cosines, at `M` points."""
    angle = math.pi * _span(M)
    return operand(0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle))


def kaiser(M: float, beta: float) -> ndarray:
    """A Bessel window of `M` points, which narrows as `beta` grows."""
    if M == 1:
        return _core.ones((1,), numpy.float64, None)
    return operand(i0(beta * sqrt(1 - _span(M) ** 2)) / i0(float(beta)))
