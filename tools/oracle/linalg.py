"""Dense linear algebra against `numpy.linalg` and `scipy.linalg`.

Each tolerance is a few roundings for each row, times the problem's own condition number. Signs and
orders that are left free are settled in the call.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import SHORT, Draw, moderate, ties
from .dtypes import C32, C64, DTYPES, F32, F64, DType, Values, is_exact, rounded, roundoff
from .model import Arguments, Expected, Function, Library, Shape, exactly
from .operation import PAIRS, Operation, Reference, each_dtype, shared, twins

ROUNDINGS = 16
ORDERS = (*SHORT, *SHORT, 8, 9, 16, 17, 32, 33, 70)
FLOATS = (F32, F64, C32, C64)


def doubled(values: Values) -> Values:
    return np.asarray(values, np.result_type(values, F64))


def working(*operands: Values) -> list[Values]:
    """The library's own solvers take F16 to F32."""
    dtype = departures.accumulator(departures.promoted(*operands, in_floats=True)[0].dtype)
    return [operand.astype(dtype) for operand in operands]


def reach(values: Values, axes: int = 2) -> Values:
    return np.abs(values).max(tuple(range(-axes, 0)), keepdims=True, initial=0)


def condition(a: Values) -> Values:
    """Of each matrix, with its two axes kept."""
    return np.linalg.cond(a)[..., None, None] if a.size else np.ones((*a.shape[:-2], 1, 1))


def within(sizes: Function) -> Reference:
    """NumPy's solvers work in double precision. `sizes` takes their results and then the arguments,
    and gives the magnitude that is rounded in each result."""

    def judge(function: Function, a: Values, *rest: object) -> list[Expected]:
        found = function(a, *rest)
        results = [*map(np.asarray, found if isinstance(found, tuple) else [found])]
        scales = sizes(*map(doubled, [*results, a]), *rest)

        def near(values: Values, size: Values) -> Expected:
            if is_exact(values.dtype):
                return exactly(values)
            error = ROUNDINGS * max(*a.shape[-2:], 1) * roundoff(values.dtype) * size
            return Expected(values.dtype, values, np.nan_to_num(error, nan=np.inf, posinf=np.inf))

        return [*map(near, results, scales if isinstance(scales, tuple) else [scales])]

    return judge


def any_shape(draw: Draw, is_square: bool) -> Shape:
    batch = tuple(draw.pick((0, *SHORT, *SHORT)) for _ in range(draw.pick((0, 0, 1, 1, 2))))
    m, n = (0 if draw.chance(0.03) else draw.pick(ORDERS) for _ in range(2))
    return *batch[: 1 if max(m, n) > 17 else 2], m, m if is_square else n


def regular(draw: Draw, dtype: DType, shape: Shape, is_diagonal: bool = False) -> Values:
    """Of full rank: one entry in each row or column outweighs the others."""
    *batch, m, n = shape
    rows = np.arange(m) if is_diagonal else np.argsort(draw.rng.random((*batch, m)))
    is_heavy = np.broadcast_to(rows[..., None] == np.arange(n), shape)
    if dtype.kind == "b":
        return is_heavy
    if is_exact(dtype):
        return np.where(is_heavy, 127, draw.rng.integers(0, 2, shape)).astype(dtype)
    real, imag = draw.rng.uniform(-1, 1, (2, *shape))
    entries = real + 1j * imag if dtype.kind == "c" else real
    return rounded(dtype, entries + is_heavy * (1.5 * max(m, n) * (1 + draw.rng.random(shape))))


def matrices(draw: Draw, dtype: DType, *rest: object, **options: bool) -> Arguments:
    shape = any_shape(draw, options.get("is_square", False) and not draw.mistake(ValueError, 0.03))
    return draw.view(regular(draw, dtype, shape, options.get("is_diagonal", False))), *rest


squares = partial(matrices, is_square=True)


def anything(is_square: bool, draw: Draw, dtype: DType, *rest: object) -> Arguments:
    return draw.array(dtype, any_shape(draw, is_square), (moderate, ties)), *rest


def systems(draw: Draw, of_a: DType, of_b: DType, *rest: object, **options: bool) -> Arguments:
    (a,) = matrices(draw, of_a, **options)
    rows = a.shape[-2] + draw.mistake(ValueError, 0.03)
    shape = (*draw.partner((*a.shape[:-2], 1))[:-1], rows, draw.pick((0, *SHORT, 70)))
    return a, draw.array(of_b, (rows,) if draw.chance(0.3) else shape, (moderate, ties)), *rest


def of_solution(x: Values, a: Values, b: Values, *_: object, power: int = 1) -> Values:
    if b.ndim == 1:
        return of_solution(x[..., None], a, b[:, None], power=power)[..., 0]
    return (reach(x) + reach(doubled(b)) / np.maximum(reach(a), 1e-30)) * condition(a) ** power


def least_squares(a: Values, b: Values) -> Values:
    """Unlike NumPy's `lstsq`, it takes batches."""
    return (np.linalg.pinv(doubled(a)) @ doubled(b)).astype(a.dtype)


def triangular(a: Values, b: Values, is_lower: bool) -> Values:
    return np.linalg.solve(np.tril(a) if is_lower else np.triu(a), b)


def bands(draw: Draw, dtype: DType) -> Arguments:
    *batch, n, _ = any_shape(draw, is_square=True)
    a = regular(draw, dtype, (*batch, n, n), is_diagonal=True)
    # Exchanging two rows puts the heavy entries off the diagonal.
    a = a[..., [1, 0, *range(2, n)], :] if n > 1 and draw.chance(0.5) else a
    b = draw.array(dtype, (*draw.partner((*batch, 1))[:-1], n), (moderate, ties))
    return *(draw.view(np.diagonal(a, k, -2, -1).copy()) for k in (-1, 0, 1)), b


def tridiagonal(*operands: Values) -> Expected | list[Expected]:
    below, diagonal, above, b = working(*operands)
    n = diagonal.shape[-1]
    a, at = diagonal[..., None] * np.eye(n, dtype=b.dtype), np.arange(max(n - 1, 0))
    a[..., at + 1, at], a[..., at, at + 1] = below, above
    judge = within(lambda x, a: reach(x, 1) * condition(a)[..., 0])
    return judge(lambda a: np.linalg.solve(a, b[..., None])[..., 0], a)


def of_inverse(result: Values, a: Values) -> Values:
    return reach(result) * condition(a)


def of_power(_: Values, a: Values, n: int) -> Values:
    size = reach(np.linalg.matrix_power(np.abs(np.linalg.inv(a) if n < 0 else a), abs(n)))
    return abs(n) * size * condition(a)


def det(function: Function, a: Values) -> Expected | list[Expected]:
    """NumPy's goes by way of a logarithm, which loses digits. SciPy's is a product."""
    dtype = function(a).dtype
    judge = within(lambda value, a: np.abs(value) * condition(a)[..., 0, 0])
    return judge(lambda a: np.asarray(import_module("scipy.linalg").det(doubled(a)), dtype), a)


def of_slogdet(_: Values, logarithm: Values, a: Values) -> Values:
    return condition(a)[..., 0, 0], condition(a)[..., 0, 0] + np.abs(logarithm)


def lu(matrix: Values) -> Values:
    a, (*batch, m, n), k = doubled(matrix), matrix.shape, min(matrix.shape[-2:])
    places = np.broadcast_to(np.arange(m), (*batch, m))
    lower, upper = np.zeros((*batch, m, k)), np.zeros((*batch, k, n))
    if a.size:
        places, lower, upper = import_module("scipy.linalg").lu(a, p_indices=True)
    order = np.argsort(np.reshape(places, (*batch, m)))
    return order, lower.astype(matrix.dtype), upper.astype(matrix.dtype)


def of_lu(_: Values, lower: Values, upper: Values, a: Values) -> Values:
    return 0, of_inverse(lower, a), of_inverse(upper, a)


def qr(np: Library, a: Values, mode: str) -> Values:
    return tuple(map(abs, np.linalg.qr(a, mode)))


def of_qr(q: Values, r: Values, a: Values, _: str) -> Values:
    size = condition(a[..., : min(a.shape[-2:])])
    # The vectors that complete a basis are free.
    return np.where(np.arange(q.shape[-1]) < a.shape[-1], size, np.inf), reach(r) * size


def sensitivity(values: Values) -> Values:
    """How far each vector turns for each relative change of the matrix, as a row."""
    gaps = np.abs(values[..., None] - values[..., None, :])
    gaps[..., np.eye(values.shape[-1], dtype=bool)] = np.inf
    return 1 + reach(values, 1)[..., None] / gaps.min(-2, keepdims=True, initial=np.inf)


def of_values(values: Values, _: Values) -> Values:
    return reach(values, 1)


def eigh(np: Library, a: Values) -> Values:
    values, vectors = np.linalg.eigh(a)
    return values, abs(vectors)


def of_eigh(values: Values, *_: Values) -> Values:
    return reach(values, 1), sensitivity(values)


def eig(np: Library, a: Values, has_vectors: bool) -> Values:
    """In order along a slanting line, which parts conjugates."""
    values, *vectors = np.linalg.eig(a) if has_vectors else [np.linalg.eigvals(a)]
    order = np.argsort(values.real + 0.377 * values.imag)
    ordered = (abs(np.take_along_axis(it, order[..., None, :], -1)) for it in vectors)
    return np.take_along_axis(values, order, -1) + 0j, *ordered


def of_eig(values: Values, *rest: Values) -> Values:
    *_, a, _ = rest
    size = condition(np.linalg.eig(a).eigenvectors)
    return (reach(a) * size)[..., 0], sensitivity(values) * size


def svd(np: Library, a: Values, is_full: bool) -> Values:
    return tuple(map(abs, np.linalg.svd(a, is_full)))


def of_svd(u: Values, s: Values, vh: Values, *_: object) -> Values:
    # A zero stands for the vectors that complete a basis, which are free.
    size = sensitivity(np.concatenate([s, np.zeros((*s.shape[:-1], 1))], -1))[..., :-1]
    left, right = (
        np.concatenate([size, np.full((*size.shape[:-1], count - s.shape[-1]), np.inf)], -1)
        for count in (u.shape[-1], vh.shape[-2])
    )
    return left, reach(s, 1), right.mT


def deficient(draw: Draw, dtype: DType) -> Arguments:
    """With a repeated column, where there are two."""
    a = regular(draw, dtype, any_shape(draw, is_square=False)).copy()
    a[..., -1:] = a[..., :1]
    return (draw.view(a),)


def two_vectors(draw: Draw, of_a: DType, of_b: DType, is_cross: bool = False) -> Arguments:
    shape = (*any_shape(draw, True)[:-2], 3) if is_cross else (draw.pick((0, *ORDERS)),)
    other = (*draw.partner(shape)[:-1], 3) if is_cross else (draw.pick(ORDERS),)
    return draw.array(of_a, shape, (moderate, ties)), draw.array(of_b, other, (moderate, ties))


def of_factors(_: Values, *factors: Values) -> Values:
    return np.prod([reach(doubled(factor), factor.ndim).item() for factor in factors])


def solver(
    name: str,
    draw: Callable[..., Arguments],
    variants: list[Arguments],
    sizes: Function,
    call: Function | None = None,
) -> Operation:
    return shared(f"linalg.{name}", draw, variants, call, within(sizes))


def primitive(
    name: str,
    draw: Callable[..., Arguments],
    variants: list[Arguments],
    sizes: Function,
    formula: Function | None = None,
) -> Operation:
    """A solver that NumPy lacks, or that the package does not use for NumPy's of this name."""

    def in_working_dtype(*arguments: Values) -> Values:
        arrays = [it for it in arguments if isinstance(it, np.ndarray)]
        return (formula or getattr(np.linalg, name))(*working(*arrays), *arguments[len(arrays) :])

    reference = partial(within(sizes), in_working_dtype)
    return Operation(name, draw, variants, getattr(_core, name), reference)


def with_options(*options: object, dtypes: tuple[DType, ...] = FLOATS) -> list[Arguments]:
    return list(product((*dtypes, *FLOATS * 3), options))


SOME, MIXED = each_dtype(4), [*twins(3), *PAIRS[::7]]
square_systems = partial(systems, is_square=True)
any_square, any_matrix = partial(anything, True), partial(anything, False)

OPERATIONS = [
    solver("solve", square_systems, MIXED + twins(3), of_solution),
    solver("inv", squares, SOME, of_inverse),
    solver("pinv", matrices, each_dtype(8, FLOATS), of_inverse),
    solver("cholesky", partial(squares, is_diagonal=True), SOME, of_inverse),
    shared("linalg.det", squares, SOME, judge=det),
    solver("slogdet", squares, SOME, of_slogdet),
    solver("qr", matrices, with_options("reduced", "complete"), of_qr, qr),
    solver("eigh", any_square, SOME, of_eigh, eigh),
    solver("eigvalsh", any_square, SOME, of_values),
    solver("eig", lambda d, t: squares(d, t, True), each_dtype(8, FLOATS), of_eig, eig),
    solver("eigvals", lambda d, t: squares(d, t, False), SOME, of_eig, eig),
    solver("svd", any_matrix, with_options(False, True, dtypes=DTYPES * 2), of_svd, svd),
    solver("svdvals", any_matrix, SOME, of_values),
    solver("matrix_power", squares, with_options(-2, 0, 1, 5), of_power),
    solver("trace", any_matrix, each_dtype(3), of_factors),
    solver("outer", two_vectors, MIXED, of_factors),
    solver("cross", partial(two_vectors, is_cross=True), MIXED, of_factors),
    shared("linalg.matrix_rank", deficient, SOME),
    primitive("lstsq", systems, MIXED, partial(of_solution, power=2), least_squares),
    primitive("pinv", matrices, SOME, of_inverse),
    primitive("matrix_power", squares, with_options(-2, 0, 1, 5), of_power),
    primitive("cross", partial(two_vectors, is_cross=True), MIXED, of_factors),
    primitive("matrix_rank", deficient, SOME, lambda *_: 0),
    primitive("lu", matrices, each_dtype(9, FLOATS), of_lu, lu),
    primitive(
        "solve_triangular",
        partial(square_systems, is_diagonal=True),
        [(*pair, is_lower) for pair in twins(2) for is_lower in (False, True)],
        of_solution,
        triangular,
    ),
    Operation("solve_tridiagonal", bands, SOME, _core.solve_tridiagonal, tridiagonal),
]
