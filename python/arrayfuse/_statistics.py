"""Weighted means, covariance and correlation."""

from typing import Any

import numpy
from numpy.typing import DTypeLike

from . import _core, _reductions
from ._base import ArrayLike, Axes, axes_of, cast, operand
from ._core import ndarray
from ._operands import adjoint, beside

__all__ = ["average", "corrcoef", "cov"]


def _aligned(weights: ndarray, a: ndarray, axis: Axes) -> ndarray:
    """Weights that broadcast against `a`."""
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = axes_of(axis, a.ndim)
    if weights.shape != tuple(a.shape[it] for it in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axes {axes} of {a.shape}")
    in_order = _core.permute(weights, [axes.index(it) for it in sorted(axes)])
    return _core.reshape(in_order, [n if it in axes else 1 for it, n in enumerate(a.shape)])


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and with `returned` the sum of the weights as well."""
    a = operand(a)
    if weights is None:
        result = _reductions.mean(a, axis, keepdims=keepdims)
        if not returned:
            return result
        total = _core.array(a.size / max(result.size, 1), result.dtype, a.device)
    else:
        weights = _aligned(beside(weights, a), a, axis)
        dtype = numpy.promote_types(_reductions.inexact(a.dtype), weights.dtype)
        total = _reductions.sum(weights, axis, dtype, keepdims=keepdims)
        if not _core.is_recording() and not _reductions.all(total):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        terms = cast(a, dtype) * cast(weights, dtype)
        result = _reductions.sum(terms, axis, keepdims=keepdims) / total
        if not returned:
            return result
    return result, _core.to_scalar(_core.array(_core.broadcast_to(total, result.shape)))


def _variables(m: ndarray, rowvar: bool) -> ndarray:
    """A matrix with a row for each variable."""
    if m.ndim > 2:
        raise ValueError("the observations have more than 2 dimensions")
    if m.ndim < 2:
        return _core.reshape(m, (1, m.size))
    return m if rowvar else m.T


def _observation_weights(x: ndarray, weights: ArrayLike, name: str) -> ndarray:
    result = _core.array(weights, numpy.float64, x.device)
    if result.shape != x.shape[1:]:
        raise RuntimeError(f"{name} must be a vector with one number for each observation")
    if not _core.is_recording():
        if name == "fweights" and _reductions.any(result % 1):
            raise TypeError("fweights must be integer")
        if _reductions.any(result < 0):
            raise ValueError(f"{name} cannot be negative")
    return result


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The covariance matrix of the rows, or of the columns if `rowvar` is false."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else int(ddof)
    parts = [_variables(operand(m), rowvar)]
    if y is not None:
        y = beside(y, parts[0])
        parts.append(_variables(y, rowvar or y.shape[:1] == (1,)))
    if dtype is None:
        dtype = numpy.result_type(numpy.float64, *(part.dtype for part in parts))
    parts = [cast(part, dtype) for part in parts]
    x = parts[0] if y is None else _core.concat(parts, 0)

    degrees: Any
    if fweights is None and aweights is None:
        weighted = x = x - _core.mean(x, (1,), True)
        degrees = max(x.shape[1] - ddof, 0)
    else:
        counts = 1 if fweights is None else _observation_weights(x, fweights, "fweights")
        trust = 1 if aweights is None else _observation_weights(x, aweights, "aweights")
        weights = operand(counts * trust)
        x = cast(x - average(x, 1, weights, keepdims=True), dtype)
        weighted, total = x * weights, _reductions.sum(weights)
        degrees = total - ddof * _reductions.sum(weights * trust) / total
        degrees = _reductions.replaced(degrees, degrees > 0, 0)
    result = _core.matmul(cast(x, weighted.dtype), adjoint(weighted)) / degrees
    return _core.array(result[0, 0]) if result.size == 1 else result


def _within_one(x: ndarray) -> ndarray:
    return _core.ELEMENTWISE["minimum"](_core.ELEMENTWISE["maximum"](x, -1), 1)


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The matrix of Pearson's correlation coefficients."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = _core.ELEMENTWISE["sqrt"](_core.einsum("ii->i", [c]).real)
    c = c / deviations[:, None] / deviations
    if c.dtype.kind == "c":
        return _core.binary("complex", _within_one(c.real), _within_one(c.imag))
    return _within_one(c)
