"""Norms of vectors and matrices, and condition numbers."""

import math
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from . import _core, _reductions
from ._base import ArrayLike, Axes, axes_of, cast, operand
from ._core import ndarray
from ._decompositions import double, identity_like, rounded, square, svdvals
from ._operands import to_end
from ._reductions import inexact, replaced, squared_magnitude

_sqrt = _core.ELEMENTWISE["sqrt"]


def _floating(x: ArrayLike) -> ndarray:
    a = operand(x)
    return cast(a, inexact(a.dtype))


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2
) -> ndarray:
    """The norm of order `ord` over some axes, which count as one vector."""
    x, keepdims = _floating(x), bool(keepdims)
    axes = axes_of(axis, x.ndim)
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    if ord is None or ord == 2:
        return _sqrt(_core.sum(squared_magnitude(x), axes, keepdims))
    magnitudes = abs(x)
    if ord == math.inf:
        return _reductions.max(magnitudes, axes, None, keepdims, 0)
    if ord == -math.inf:
        return _core.min(magnitudes, axes, keepdims)
    if ord == 0:
        return _reductions.sum(x != 0, axes, magnitudes.dtype, None, keepdims)
    if ord == 1:
        return _core.sum(magnitudes, axes, keepdims)
    return _core.sum(magnitudes ** float(ord), axes, keepdims) ** (1 / float(ord))


def _matrix_norm(x: ndarray, axes: tuple[int, ...], keepdims: bool, ord: Any) -> ndarray:
    if ord in (None, "fro", "f"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    stack = to_end(x, axes)
    if ord in ("nuc", 2, -2):
        values = svdvals(stack)
    elif ord in (1, -1, math.inf, -math.inf):
        values = _reductions.sum(abs(stack), -2 if abs(ord) == 1 else -1)
    else:
        raise ValueError(f"Invalid norm order {ord!r} for matrices")
    result = vector_norm(values, axis=-1, ord=1 if ord == "nuc" else ord * math.inf)
    if keepdims:
        return _core.reshape(result, [1 if it in axes else n for it, n in enumerate(x.shape)])
    return result


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """The norm of each matrix. `ord` is "fro", "nuc", or 1, 2 or infinity with either sign."""
    return norm(x, ord, (-2, -1), keepdims)


def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """`vector_norm` over one axis or `matrix_norm` over two. The default is Euclid's, over all."""
    x = _floating(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return _matrix_norm(x, axes, keepdims, ord)


def cond(x: ArrayLike, p: Any = None) -> ndarray:
    """The norm of a matrix times that of its inverse. It is infinite for a singular one."""
    a = operand(x)
    if 0 in a.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    if p in (None, 2, -2):
        values = svdvals(a)
        greatest, least = values[..., 0], values[..., -1]
        result = least / greatest if p == -2 else greatest / least
    else:
        wide = double(square(a))
        is_regular = _core.slogdet(wide)[0] != 0
        # One singular matrix would fail the whole batch.
        inverse = _core.inv(_core.select(is_regular[..., None, None], wide, identity_like(wide)))
        product = matrix_norm(wide, ord=p) * matrix_norm(inverse, ord=p)
        result = rounded(replaced(product, is_regular, numpy.inf), a)
    return replaced(result, (result == result) | _reductions.any(a != a, (-2, -1)), numpy.inf)
