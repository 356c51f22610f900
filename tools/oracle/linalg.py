"""Dense linear algebra against `numpy.linalg` and `scipy.linalg`, in double precision.

Each tolerance is a few roundings for each row, times the problem's own condition number.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product

import numpy as np

from . import departures
from .draw import SHORT, Draw, moderate, ties
from .dtypes import C32, C64, DTYPES, F32, F64, DType, Kind, Values
from .model import Arguments, Expected, Operand, Refusal, Shape, exactly
from .operation import PAIRS, Operation, Reference, each_dtype, twins

ROUNDINGS = 16
ORDERS = (*SHORT, *SHORT, 8, 9, 16, 17, 32, 33, 70)
FLOATS = (F32, F64, C32, C64)


def working(*operands: Operand) -> tuple[DType, list[Values]]:
    """The dtype in which solvers work, and the operands as that rounds them."""
    dtype = departures.inexact(departures.common_dtype(operands))
    dtype = dtype if dtype in FLOATS else F32
    wide = np.complex128 if dtype.kind == Kind.COMPLEX else np.float64
    return dtype, [departures.converted(operand, dtype).astype(wide) for operand in operands]


def reach(values: Values, axes: int = 2) -> Values:
    return np.abs(values).max(tuple(range(-axes, 0)), keepdims=True, initial=0)


def condition(a: Values) -> Values:
    """Of each matrix, with its two axes kept."""
    return np.linalg.cond(a)[..., None, None] if a.size else np.ones((*a.shape[:-2], 1, 1))


def near(dtype: DType, values: Values, a: Values, size: Values) -> Expected:
    tolerance = ROUNDINGS * max(*a.shape[-2:], 1) * dtype.roundoff * size
    return Expected(dtype, np.asarray(values), np.nan_to_num(tolerance, nan=np.inf, posinf=np.inf))


def any_shape(draw: Draw, is_square: bool) -> Shape:
    batch = tuple(draw.pick((0, *SHORT, *SHORT)) for _ in range(draw.pick((0, 0, 1, 1, 2))))
    m, n = (0 if draw.chance(0.03) else draw.pick(ORDERS) for _ in range(2))
    return *batch[: 1 if max(m, n) > 17 else 2], m, m if is_square else n


def regular(draw: Draw, dtype: DType, shape: Shape, is_diagonal: bool = False) -> Values:
    """Of full rank: one entry in each row or column outweighs the others."""
    *batch, m, n = shape
    rows = np.arange(m) if is_diagonal else np.argsort(draw.rng.random((*batch, m)))
    is_heavy = np.broadcast_to(rows[..., None] == np.arange(n), shape)
    if dtype.kind == Kind.BOOL:
        return is_heavy
    if dtype.is_exact:
        return np.where(is_heavy, 127, draw.rng.integers(0, 2, shape)).astype(dtype.numpy)
    real, imag = draw.rng.uniform(-1, 1, (2, *shape))
    entries = real + 1j * imag if dtype.kind == Kind.COMPLEX else real
    return dtype.rounded(entries + is_heavy * (1.5 * max(m, n) * (1 + draw.rng.random(shape))))


def matrices(draw: Draw, dtype: DType, *rest: object, **options: bool) -> Arguments:
    shape = any_shape(draw, options.get("is_square", False) and not draw.mistake("Shape", 0.03))
    return draw.view(dtype, regular(draw, dtype, shape, options.get("is_diagonal", False))), *rest


squares = partial(matrices, is_square=True)


def anything(is_square: bool, draw: Draw, dtype: DType, *rest: object) -> Arguments:
    return draw.array(dtype, any_shape(draw, is_square), (moderate, ties)), *rest


def systems(draw: Draw, of_a: DType, of_b: DType, *rest: object, **options: bool) -> Arguments:
    (a,) = matrices(draw, of_a, **options)
    rows = a.shape[-2] + draw.mistake("Shape", 0.03)
    shape = (*draw.partner((*a.shape[:-2], 1))[:-1], rows, draw.pick((0, *SHORT, 70)))
    return a, draw.array(of_b, (rows,) if draw.chance(0.3) else shape, (moderate, ties)), *rest


def solution(solve: Callable[..., Values], power: int = 1) -> Reference:
    """`solve` takes matrices of right-hand sides."""

    def reference(matrix: Operand, sides: Operand, *rest: object) -> Expected:
        dtype, (a, b) = working(matrix, sides)
        columns = b[:, None] if b.ndim == 1 else b
        if columns.shape[-2] != a.shape[-2]:
            raise Refusal("Shape", reason="the rows differ")
        x = solve(a, columns, *rest)
        size = (reach(x) + reach(columns) / np.maximum(reach(a), 1e-30)) * condition(a) ** power
        return near(dtype, x[..., 0], a, size[..., 0]) if b.ndim == 1 else near(dtype, x, a, size)

    return reference


def triangular(a: Values, b: Values, is_upper: bool) -> Values:
    return np.linalg.solve(np.triu(a) if is_upper else np.tril(a), b)


def bands(draw: Draw, dtype: DType) -> Arguments:
    *batch, n, _ = any_shape(draw, is_square=True)
    a = regular(draw, dtype, (*batch, n, n), is_diagonal=True)
    # Exchanging two rows puts the heavy entries off the diagonal.
    a = a[..., [1, 0, *range(2, n)], :] if n > 1 and draw.chance(0.5) else a
    b = draw.array(dtype, (*draw.partner((*batch, 1))[:-1], n), (moderate, ties))
    return *(draw.view(dtype, np.diagonal(a, k, -2, -1).copy()) for k in (-1, 0, 1)), b


def tridiagonal(*operands: Operand) -> Expected:
    dtype, (below, diagonal, above, b) = working(*operands)
    n = diagonal.shape[-1]
    a, at = diagonal[..., None] * np.eye(n), np.arange(max(n - 1, 0))
    a[..., at + 1, at], a[..., at, at + 1] = below, above
    x = np.linalg.solve(a, b[..., None])
    return near(dtype, x[..., 0], a, (reach(x) * condition(a))[..., 0])


def conditioned(function: Callable[..., Values], is_real: bool = False) -> Reference:
    """For a matrix that is as sensitive as an inverse."""

    def reference(matrix: Operand, *rest: object) -> Expected:
        dtype, (a,) = working(matrix)
        result = function(a, *rest)
        return near(dtype.real if is_real else dtype, result, a, reach(result) * condition(a))

    return reference


def power(matrix: Operand, n: int) -> Expected:
    dtype, (a,) = working(matrix)
    size = reach(np.linalg.matrix_power(np.abs(np.linalg.inv(a) if n < 0 else a), abs(n)))
    return near(dtype, np.linalg.matrix_power(a, n), a, abs(n) * size * condition(a))


def determinant(matrix: Operand, part: str = "") -> Expected:
    dtype, (a,) = working(matrix)
    (sign, logarithm), size = np.linalg.slogdet(a), condition(a)[..., 0, 0]
    if part == "second":
        return near(dtype.real, logarithm, a, size + np.abs(logarithm))
    value = sign if part else sign * np.exp(logarithm.astype(np.longdouble))
    return near(dtype, value, a, size * np.abs(value))


def lu(matrix: Operand, part: str) -> Expected:
    dtype, (a,) = working(matrix)
    (*batch, m, n), k = a.shape, min(a.shape[-2:])
    places = np.broadcast_to(np.arange(m), (*batch, m))
    lower, upper = np.zeros((*batch, m, k)), np.zeros((*batch, k, n))
    if a.size:
        places, lower, upper = import_module("scipy.linalg").lu(a, p_indices=True)
    if part == "permutation":
        return exactly(np.argsort(np.reshape(places, (*batch, m))))
    factor = lower if part == "first" else upper
    return near(dtype, factor, a, reach(factor) * condition(a))


def qr(mode: str, matrix: Operand, part: str) -> Expected:
    dtype, (a,) = working(matrix)
    q, r = np.linalg.qr(a, mode)  # type: ignore[call-overload]
    size = condition(a[..., : min(a.shape[-2:])])
    if part == "second":
        return near(dtype.real, np.abs(r), a, reach(r) * size)
    # The vectors that complete a basis are free.
    return near(
        dtype.real, np.abs(q), a, np.where(np.arange(q.shape[-1]) < a.shape[-1], size, np.inf)
    )


def sensitivity(values: Values) -> Values:
    """How far each vector turns for each relative change of the matrix, as a row."""
    gaps = np.abs(values[..., None] - values[..., None, :])
    gaps[..., np.eye(values.shape[-1], dtype=bool)] = np.inf
    return 1 + reach(values, 1)[..., None] / gaps.min(-2, keepdims=True, initial=np.inf)


def eigh(matrix: Operand, part: str = "first") -> Expected:
    dtype, (a,) = working(matrix)
    values, vectors = np.linalg.eigh(a)
    if part == "first":
        return near(dtype.real, values, a, reach(values, 1))
    return near(dtype.real, np.abs(vectors), a, sensitivity(values))


def eig(matrix: Operand, part: str = "first") -> Expected:
    dtype, (a,) = working(matrix)
    values, vectors = (it.astype(np.complex128) for it in np.linalg.eig(a))
    order = np.argsort(values.real + 0.377 * values.imag)
    values = np.take_along_axis(values, order, -1)
    if part == "first":
        return near(dtype.complex, values, a, (reach(a) * condition(vectors))[..., 0])
    vectors = np.take_along_axis(vectors, order[..., None, :], -1)
    return near(dtype.real, np.abs(vectors), a, sensitivity(values) * condition(vectors))


def svd(is_full: bool, matrix: Operand, part: str = "values") -> Expected:
    dtype, (a,) = working(matrix)
    u, s, vh = np.linalg.svd(a, is_full)
    if part == "values":
        return near(dtype.real, s, a, reach(s, 1))
    basis = u if part == "first" else vh.mT
    # A zero stands for the vectors that complete a basis, which are free.
    size = sensitivity(np.concatenate([s, np.zeros((*s.shape[:-1], 1))], -1))[..., :-1]
    widths = [(0, 0)] * (size.ndim - 1) + [(0, basis.shape[-1] - s.shape[-1])]
    size = np.pad(size, widths, constant_values=np.inf)
    return near(
        dtype.real, np.abs(u if part == "first" else vh), a, size if part == "first" else size.mT
    )


def deficient(draw: Draw, dtype: DType) -> Arguments:
    """With a repeated column, where there are two."""
    a = regular(draw, dtype, any_shape(draw, is_square=False)).copy()
    a[..., -1:] = a[..., :1]
    return (draw.view(dtype, a),)


def rank(matrix: Operand) -> Expected:
    dtype, (a,) = working(matrix)
    found = np.linalg.matrix_rank(a.astype(dtype.numpy)) if a.size else np.zeros(a.shape[:-2])
    return exactly(np.asarray(found, np.int64))


def two_vectors(draw: Draw, of_a: DType, of_b: DType, is_cross: bool = False) -> Arguments:
    shape = (*any_shape(draw, True)[:-2], 3) if is_cross else (draw.pick((0, *ORDERS)),)
    other = (*draw.partner(shape)[:-1], 3) if is_cross else (draw.pick(ORDERS),)
    return draw.array(of_a, shape, (moderate, ties)), draw.array(of_b, other, (moderate, ties))


def multilinear(function: Callable[..., Values]) -> Reference:
    def reference(*operands: Operand) -> Expected:
        dtype, arrays = working(*operands)
        size = np.prod([reach(array, array.ndim).item() for array in arrays])
        return near(dtype, function(*arrays), arrays[0], size)

    return reference


def with_parts(*parts: object, dtypes: tuple[DType, ...] = DTYPES) -> list[Arguments]:
    return list(product((*dtypes, *FLOATS, *FLOATS), parts))


MIXED = [*twins(3), *PAIRS[::7]]
BOTH = with_parts("first", "second")
FLOAT_PARTS = with_parts("first", "second", dtypes=FLOATS)
SVD_PARTS = with_parts("first", "values", "second")
square_systems = partial(systems, is_square=True)
any_square, any_matrix = partial(anything, True), partial(anything, False)

OPERATIONS = [
    Operation(f"linalg_{name}", draw, reference, variants)
    for name, draw, reference, variants in (
        ("solve", square_systems, solution(np.linalg.solve), MIXED),
        ("lu_solve", square_systems, solution(np.linalg.solve), twins(3)),
        ("lstsq", systems, solution(lambda a, b: np.linalg.pinv(a) @ b, power=2), MIXED),
        (
            "solve_triangular",
            partial(square_systems, is_diagonal=True),
            solution(triangular),
            [(*pair, is_upper) for pair in twins(2) for is_upper in (False, True)],
        ),
        ("solve_tridiagonal", bands, tridiagonal, each_dtype(4)),
        ("inv", squares, conditioned(np.linalg.inv), each_dtype(4)),
        ("pinv", matrices, conditioned(np.linalg.pinv), each_dtype(4)),
        (
            "cholesky",
            partial(squares, is_diagonal=True),
            conditioned(np.linalg.cholesky),
            each_dtype(4),
        ),
        ("det", squares, determinant, each_dtype(4)),
        ("slogdet", squares, determinant, BOTH),
        ("lu", matrices, lu, with_parts("first", "second", "permutation", dtypes=FLOATS)),
        ("qr", matrices, partial(qr, "reduced"), FLOAT_PARTS),
        ("qr_full", matrices, partial(qr, "complete"), FLOAT_PARTS),
        ("eigh", any_square, eigh, BOTH),
        ("eigvalsh", any_square, eigh, each_dtype(4)),
        ("eig", squares, eig, FLOAT_PARTS),
        ("eigvals", squares, eig, each_dtype(4)),
        ("svd", any_matrix, partial(svd, False), SVD_PARTS),
        ("svd_full", any_matrix, partial(svd, True), SVD_PARTS),
        ("svdvals", any_matrix, partial(svd, False), each_dtype(4)),
        ("matrix_rank", deficient, rank, each_dtype(4)),
        ("matrix_power", squares, power, with_parts(-2, 0, 1, 5, dtypes=FLOATS)),
        ("trace", any_matrix, multilinear(np.linalg.trace), each_dtype(3)),
        ("outer", two_vectors, multilinear(np.linalg.outer), MIXED),
        ("cross", partial(two_vectors, is_cross=True), multilinear(np.linalg.cross), MIXED),
    )
]
