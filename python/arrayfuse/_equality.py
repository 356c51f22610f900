"""Comparing whole arrays. The answer is a Python `bool`, so these functions read."""

import numpy

from . import _reductions
from ._base import ArrayLike, operand
from ._elementwise import isclose

__all__ = ["allclose", "array_equal", "array_equiv"]


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(_reductions.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the values are equal."""
    try:
        a, b = operand(a1), operand(a2)
    except (TypeError, ValueError):
        # Strings, objects and ragged lists can be none of our arrays.
        return numpy.array_equal(a1, a2, equal_nan)
    if a.shape != b.shape:
        return False
    return bool(_reductions.all((a == b) | ((a != a) & (b != b)) if equal_nan else a == b))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the two broadcast together, and are then equal."""
    a, b = operand(a1), operand(a2)
    try:
        numpy.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return False
    return bool(_reductions.all(a == b))
