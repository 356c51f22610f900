"""Factorisations, eigenvalues and singular values.

As in NumPy, the work is in double precision, and results are rounded to that of the operands.
"""

from typing import Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from . import _core, _reductions
from ._base import ArrayLike, cast, operand, unsupported
from ._core import ndarray
from ._operands import adjoint


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def matrices(a: ArrayLike) -> ndarray:
    x = operand(a)
    if x.ndim < 2:
        raise LinAlgError(f"a matrix needs two axes, but the shape is {x.shape}")
    return x


def square(a: ArrayLike) -> ndarray:
    x = matrices(a)
    if x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"the matrices must be square, but the shape is {x.shape}")
    return x


def double(a: ndarray) -> ndarray:
    if a.dtype == numpy.float16:
        raise TypeError("array type float16 is unsupported in linalg")
    return cast(a, numpy.complex128 if a.dtype.kind == "c" else numpy.float64)


def rounded(result: ndarray, *operands: ndarray) -> ndarray:
    """`result` in single precision if all the operands are."""
    if any(a.dtype.char not in "fF" for a in operands):
        return result
    single = numpy.complex64 if result.dtype.kind == "c" else numpy.float32
    return _core.to_scalar(cast(result, single))


def checked(result: ndarray) -> ndarray:
    """Raises now the `LinAlgError` that the library would keep for the first read."""
    if result.size and not _core.is_recording():
        _core.eval(result)
        bool(result[(0,) * result.ndim])
    return result


def identity_like(a: ndarray) -> ndarray:
    """One identity matrix, with the dtype and the device of these square ones."""
    index = _core.arange(a.shape[-1], numpy.int64, a.device)
    return cast(index[:, None] == index, a.dtype)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangular `L` with `a = L Lᴴ`, or `Lᴴ`. Only that triangle of `a` is read."""
    a = square(a)
    factor = checked(_core.cholesky(double(adjoint(a) if upper else a)))
    return rounded(adjoint(factor) if upper else factor, a)


def lu(a: ArrayLike) -> tuple[ndarray, ndarray, ndarray]:
    """`(P, L, U)` with `a = P L U`, as `scipy.linalg.lu` gives them. `P` permutes the rows."""
    a = matrices(a)
    rows, lower, upper = _core.lu(double(a))
    lower, upper = rounded(lower, a), rounded(upper, a)
    index = _core.arange(a.shape[-2], numpy.int64, a.device)
    return cast(index[:, None] == rows[..., None, :], lower.real.dtype), lower, upper


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Orthonormal columns `Q` and an upper triangular `R`. `mode` may be "complete" or "r"."""
    if mode == "raw":
        unsupported('qr with mode="raw"')
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"Unrecognized mode {mode!r}")
    a = matrices(a)
    q, r = _core.qr(double(a), mode == "complete")
    return rounded(r, a) if mode == "r" else QRResult(rounded(q, a), rounded(r, a))


def _in_lower_triangle(a: ndarray, triangle: str) -> ndarray:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return double(a if triangle.upper() == "L" else adjoint(a))


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The rising eigenvalues of a Hermitian matrix, and its eigenvectors as columns."""
    a = square(a)
    values, vectors = _core.eigh(_in_lower_triangle(a, UPLO))
    return EighResult(rounded(checked(values), a), rounded(vectors, a))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """The eigenvalues of `eigh` alone."""
    a = square(a)
    return rounded(checked(_core.eigvalsh(_in_lower_triangle(a, UPLO))), a)


def _are_real(values: ndarray, a: ndarray) -> bool:
    """Whether a real matrix has only real eigenvalues. A program's dtypes cannot depend on that."""
    return a.dtype.kind != "c" and not _core.is_recording() and not _reductions.any(values.imag)


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues, and the eigenvectors as columns. They are real if `a` and all values are."""
    a = square(a)
    values, vectors = _core.eig(double(a))
    if _are_real(checked(values), a):
        values, vectors = _core.array(values.real), _core.array(vectors.real)
    return EigResult(rounded(values, a), rounded(vectors, a))


def eigvals(a: ArrayLike) -> ndarray:
    """The eigenvalues of `eig` alone."""
    a = square(a)
    values = checked(_core.eigvals(double(a)))
    return rounded(_core.array(values.real) if _are_real(values, a) else values, a)


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`(U, S, Vh)` with `a = U diag(S) Vh` and `S` falling, or `S` alone."""
    a = square(a) if hermitian else matrices(a)
    x = double(a)
    if hermitian:
        x = _core.tril(x, 0) + adjoint(_core.tril(x, -1))
    if not compute_uv:
        return rounded(checked(_core.svdvals(x)), a)
    u, s, vh = _core.svd(x, bool(full_matrices))
    return SVDResult(rounded(u, a), rounded(checked(s), a), rounded(vh, a))


def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values, greatest first."""
    return operand(svd(x, compute_uv=False))
