"""Linear algebra, as `numpy.linalg` has it. The last two axes are a matrix, and the others a batch.

A function that may raise `LinAlgError` runs at once, so that it is raised at the call.
"""

from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from . import _manipulation, _products
from ._base import ArrayLike, deliver
from ._core import ndarray
from ._decompositions import cholesky, eig, eigh, eigvals, eigvalsh, lu, qr, svd, svdvals
from ._manipulation import matrix_transpose
from ._norms import cond, matrix_norm, norm, vector_norm
from ._operands import together
from ._products import matmul, tensordot, vecdot
from ._solvers import (
    det,
    inv,
    lstsq,
    matrix_power,
    matrix_rank,
    pinv,
    slogdet,
    solve,
    solve_triangular,
    solve_tridiagonal,
    tensorinv,
    tensorsolve,
)

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "solve_tridiagonal",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross product of vectors of length 3."""
    a, b = together(x1, x2)
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        raise ValueError(f"the vectors must have length 3, not {a.shape[axis]} and {b.shape[axis]}")
    return _products.cross(a, b, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix."""
    return _manipulation.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """The sum along a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors."""
    a, b = together(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not those of vectors")
    return _products.outer(a, b)


def multi_dot(arrays: Sequence[ArrayLike], *, out: Any = None) -> ndarray:
    """The product of matrices, in the cheapest order. The first and the last may be vectors."""
    chain = together(*arrays)
    if len(chain) < 2:
        raise ValueError("Expecting at least two arrays.")
    first, *middle, last = chain
    if not middle:
        return _products.dot(first, last, out)
    if any(a.ndim != 2 for a in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError("multi_dot takes matrices, and a vector at either end")
    lengths = [len(first) if first.ndim == 2 else 1, *map(len, chain[1:])]
    lengths.append(last.shape[1] if last.ndim == 2 else 1)

    # The multiplications that each `chain[start:stop]` takes, and where to split it for that.
    cheapest = {}
    for stop in range(1, len(chain) + 1):
        cheapest[stop - 1, stop] = 0, stop - 1
        for start in reversed(range(stop - 1)):
            corners = lengths[start] * lengths[stop]
            costs = [
                (cheapest[start, at][0] + cheapest[at, stop][0] + corners * lengths[at], at)
                for at in range(start + 1, stop)
            ]
            cheapest[start, stop] = min(costs)

    def product(start: int, stop: int) -> ndarray:
        at = cheapest[start, stop][1]
        return chain[start] if at == start else matmul(product(start, at), product(at, stop))

    return deliver(product(0, len(chain)), out)
