"""Linear systems, inverses, determinants and ranks."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from . import _core, _reductions
from ._base import ArrayLike, axes_of, operand
from ._core import ndarray
from ._decompositions import checked, double, identity_like, matrices, rounded, square, svd
from ._operands import adjoint, beside, flat, to_end, together, unified
from ._reductions import replaced, squared_magnitude

# For an argument whose None has a meaning of its own.
_NOT_GIVEN: Any = object()


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The `x` with `a x = b`. `b` is one vector if it has one axis, and otherwise matrices."""
    a, b = together(a, b)
    return rounded(checked(_core.solve(double(square(a)), double(b))), a, b)


def solve_triangular(a: ArrayLike, b: ArrayLike, *, lower: bool = False) -> ndarray:
    """`solve` for an upper or a lower triangular matrix. The other triangle is not read."""
    a, b = together(a, b)
    return rounded(checked(_core.solve_triangular(double(square(a)), double(b), bool(lower))), a, b)


def solve_tridiagonal(
    below: ArrayLike, diagonal: ArrayLike, above: ArrayLike, b: ArrayLike
) -> ndarray:
    """`solve` for a matrix of three diagonals, of which the outer two are one shorter."""
    operands = together(below, diagonal, above, b)
    return rounded(checked(_core.solve_tridiagonal(*map(double, operands))), *operands)


def inv(a: ArrayLike) -> ndarray:
    """The inverse of each matrix."""
    a = square(a)
    return rounded(checked(_core.inv(double(a))), a)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """The `x` with `tensordot(a, x, x.ndim) = b`, once `axes` of `a` are moved to its end."""
    a, b = together(a, b)
    if axes is not None:
        a = to_end(a, axes_of(axes, a.ndim))
    shape = a.shape[b.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise LinAlgError("there must be as many equations as unknowns")
    return _core.reshape(solve(_core.reshape(a, (n, n)), flat(b)), shape)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """The inverse under `tensordot`, where the first `ind` axes stand for a matrix's rows."""
    a = operand(a)
    if ind <= 0:
        raise ValueError("ind must be positive")
    rows, columns = a.shape[:ind], a.shape[ind:]
    inverse = inv(_core.reshape(a, (math.prod(rows), math.prod(columns))))
    return _core.reshape(inverse, columns + rows)


def det(a: ArrayLike) -> ndarray:
    """The determinant of each matrix."""
    a = square(a)
    return rounded(_core.det(double(a)), a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    a = square(a)
    sign, logarithm = _core.slogdet(double(a))
    return SlogdetResult(rounded(sign, a), rounded(logarithm, a))


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """The product of `n` copies of a matrix, or of its inverse. Integers stay so, and wrap."""
    x, n = square(a), operator.index(n)
    if n == 0:
        return _core.array(_core.broadcast_to(identity_like(x), x.shape))
    result = x = inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = _core.matmul(result, result)
        if bit == "1":
            result = _core.matmul(result, x)
    return result


def _rounding(a: ndarray, dtype: numpy.dtype[Any]) -> float:
    """The part of the greatest singular value below which others may be only rounding."""
    return max(a.shape[-2:]) * float(numpy.finfo(dtype).eps)


def _are_significant(values: ndarray, rtol: ArrayLike) -> ndarray:
    return values > beside(rtol, values)[..., None] * values[..., :1]


def _reciprocals(values: ndarray, are_kept: ndarray) -> ndarray:
    """As columns. Those of the values that are dropped are zero."""
    return (1 / replaced(values, are_kept, numpy.inf))[..., None]


def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> Any:
    """The number of singular values above `tol`, or above `rtol` times the greatest."""
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = operand(A)
    if a.ndim < 2:
        return int(_reductions.any(a))
    values = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is None:
        are_kept = _are_significant(values, _rounding(a, values.dtype) if rtol is None else rtol)
    else:
        are_kept = values > beside(tol, a)[..., None]
    return _reductions.count_nonzero(are_kept, -1)


def pinv(
    a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = _NOT_GIVEN
) -> ndarray:
    """The pseudoinverse. Singular values up to `rcond` or `rtol` times the greatest are dropped."""
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    a = matrices(a)
    u, values, vh = svd(double(a), False, hermitian=hermitian)
    if rcond is None:
        rcond = 1e-15 if rtol is _NOT_GIVEN else rtol
    if rcond is None:
        rcond = _rounding(a, _reductions.inexact(a.dtype))
    scaled = _reciprocals(values, _are_significant(values, rcond)) * adjoint(u)
    return rounded(_core.matmul(adjoint(vh), scaled), a)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The least-squares `x` of least norm, its residuals, and the rank and `svdvals` of `a`.

    There are residuals only if `a` has more rows than columns, and full rank.
    """
    given = together(a, b)
    a, b = unified(*map(double, given))
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(f"Incompatible dimensions: {a.shape} and {b.shape}")
    sides = b[:, None] if b.ndim == 1 else b
    if rcond is None:
        rcond = _rounding(a, a.dtype)
    elif not 0 < rcond < 1:
        rcond = float(numpy.finfo(a.dtype).epsneg)  # as LAPACK does
    u, values, vh = svd(a, False)
    are_kept = _are_significant(values, rcond)
    x = _core.matmul(adjoint(vh), _reciprocals(values, are_kept) * _core.matmul(adjoint(u), sides))
    rank = _reductions.sum(are_kept, dtype=numpy.int32)
    if a.shape[0] > a.shape[1] and (_core.is_recording() or rank == a.shape[1]):
        residuals = _reductions.sum(squared_magnitude(sides - _core.matmul(a, x)), 0)
    else:
        residuals = _core.zeros((0,), numpy.float64, a.device)
    x = x[:, 0] if b.ndim == 1 else x
    return rounded(x, *given), rounded(residuals, *given), rank, rounded(values, *given)
